/* Whether one entry is well formed, for the fields whose rules have no check of their own. */
#pragma once

#include "base/error.h"

bool valid_command(const char *text, struct error *error);
bool valid_ssh_host(const char *text, struct error *error);
bool valid_device(const char *text, struct error *error);
bool valid_mach_service(const char *text, struct error *error);
bool valid_variable_glob(const char *text, struct error *error);
/* NAME=value */
bool valid_variable(const char *text, struct error *error);
bool valid_client_name(const char *text, struct error *error);
/* Why a well-formed path probably isn't the one that its author meant, or NULL. */
const char *path_doubt(const char *text);
