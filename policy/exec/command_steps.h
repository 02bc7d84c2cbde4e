/* Some programs carry out a command by running git. Refusing those steps would leave the work half
 * done, and a rule against `git reset` is meant to stop neither `git stash` nor `uv sync`. Uses
 * libc alone. */
#pragma once

#include "policy/exec/command_pattern.h"

enum command_step {
    STEP_NONE,
    STEP_OF_GIT,
    STEP_OF_TOOL, /* in a clone of the tool's own, or with the changes saved first */
};

/* `caller` is the program that runs the command, and its arguments; it may be NULL. */
enum command_step command_step_of(const char *const *caller, const struct command_view *view);
