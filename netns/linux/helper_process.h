/* Starts one of picket's embedded programs on the host. */
#pragma once

#include "base/error.h"
#include <sys/types.h>

/* The process has a session of its own, every signal blocked, `link` as its standard input, and no
 * output. `variables` is NULL-terminated, or NULL. The caller keeps both descriptors. */
bool helper_process_spawn(int program, const char *name, int link, char *const *variables,
                          pid_t *pid, struct error *error) MUST_USE;
