/* An exit status may be sandbox-exec's own or the command's. Trying the profile again, with no
 * command, tells which. */
#pragma once

#include "base/error.h"

/* Whether sandbox-exec ends with this status when it fails. */
bool probe_suspects(int status);
/* Whether sandbox-exec can apply the profile. It runs no command. */
bool probe_profile(const char *profile, struct error *error) MUST_USE;
