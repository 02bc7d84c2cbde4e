/* Starts and confines the process of the command judge (launcher/init/exec/judge.h).
 *
 * It is the init's child, and like the init it has no capability and is not dumpable, so the
 * command can't trace it. Before it reads a request it closes every descriptor but its channel, and
 * enters a filter that lets it do little but allocate memory and use that channel. Under ssh rules
 * it may also read files, in the command's view and under the command's Landlock rules. */
#pragma once

#include "launcher/init/exec/judge_link.h"
#include "launcher/init/landlock_rules.h"

/* The caller must have one thread, and the command's ruleset still open. `rules` is the end of the
 * lockdown plan. This doesn't wait for the judge, whose own failures show at the first request. */
struct judge_link *judge_process_start(struct cursor rules, struct landlock_rules *landlock,
                                       const struct sink *sink, struct error *error);
