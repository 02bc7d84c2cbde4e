/* Causes of a failure that leave no record, because the command just finds something missing: a
 * hidden variable, a socket of the host, a file or a program that can't be read. Each is named only
 * with a reason to think that the command wanted it. This reads a few files, so it is for after a
 * failure.
 */
#pragma once

#include "cli/report/denial_counts.h"

/* Adds them to `counts` as denials, unless that already holds one that may explain the failure.
 * `command` is the NULL-terminated arguments. */
void suspects_add(struct denial_counts *counts, const struct ruleset *ruleset,
                  const char *const *command, int status);
