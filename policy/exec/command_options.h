/* What is known about the options of some subcommands. Only harmless options are listed, so one
 * that is unknown, abbreviated or negated never helps a command past a deny. Uses libc alone. */
#pragma once

#include "policy/exec/command_pattern.h"

/* How many words the option at `at` spans with its value, if it is a harmless option of the view's
 * subcommand. Otherwise 0. */
size_t options_harmless_span(const struct command_view *view, size_t at);
/* Whether the command, which `deny` matches, only prints help, makes a dry run, or aborts a merge
 * or a rebase. */
bool options_make_harmless(const struct pattern_stage *deny, const struct command_view *view);
/* Whether dd's output is a device that may be a disk. */
bool options_dd_writes_disk(const struct command_view *view, const char *cwd);
