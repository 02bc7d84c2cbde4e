/* Puts a newly made policy where the user asked for it. */
#pragma once

#include "base/buffer.h"
#include "policy/core/context.h"

/* Finds the path of the user's policy, or the default path if there is none yet. */
bool policy_output_user_path(const struct context *context, char path[PATH_MAX],
                             struct error *error) MUST_USE;
/* Checks that the text loads, asks before replacing a file unless `yes`, keeps a backup, and says
 * what it did. Returns the exit status. */
int policy_output_save(const struct context *context, const char *name, const struct buffer *text,
                       bool yes);
/* Checks that the text loads, and prints it. Returns the exit status. */
int policy_output_print(const struct context *context, const struct buffer *text);
