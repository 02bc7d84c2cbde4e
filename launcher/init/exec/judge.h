/* The command judge checks each exec against the command and ssh rules. That means parsing shell
 * text and ssh's configuration, both of which the command writes, so it runs in a process of its
 * own (launcher/init/judge_process.h) that holds nothing but its channel to the init. */
#pragma once

#include "policy/exec/command_check.h"

/* Decodes the rules at the end of the lockdown plan into `rules`. They borrow the cursor's bytes,
 * and last as long as the process. */
bool judge_read_rules(struct command_context *rules, struct cursor *encoded, struct error *error)
    MUST_USE;
/* Answers requests. Returns true when the init has closed the channel. */
bool judge_serve(const struct command_context *rules, int channel, struct error *error) MUST_USE;
