/* Some programs run git as an internal step of their own work. Refusing such a step would leave the
 * work half done, and a rule against `git reset` is not meant to stop `git stash` or `uv sync`.
 * Uses libc alone. */
#pragma once

#include "policy/exec/command_pattern.h"

enum command_step {
    STEP_NONE,
    STEP_OF_GIT,
    STEP_OF_TOOL, /* another tool, working in its own clone or after saving the changes */
};

/* `caller` is the program that runs the command, and its arguments; it may be NULL. */
enum command_step command_step_of(const char *const *caller, const struct command_view *view);
