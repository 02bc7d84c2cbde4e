/* Asks an agent's program for its version. PATH may lead to a program that an earlier command has
 * planted, so it runs in a sandbox with no grants. */
#pragma once

#include "policy/core/context.h"

#define VERSION_SIZE 32

/* Finds the program on PATH. If there is none, `path` is "". */
bool installed_version_find(const struct context *context, const char *name, char path[PATH_MAX]);
/* Sets `version` to the first dotted number that `PROGRAM --version` prints within 20 seconds, or
 * else to "". */
void installed_version_ask(const struct context *context, const char *program,
                           char version[VERSION_SIZE]);
/* Compares the first `parts` numbers of two versions, as strcmp does. */
int installed_version_compare(const char *a, const char *b, int parts);
