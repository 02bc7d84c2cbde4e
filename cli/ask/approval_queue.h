/* The connections, writes and commands that are waiting for the user's approval. The queue merges
 * questions about the same target, limits how often the user is asked, and remembers the answers
 * for the rest of the run. It borrows its arguments. */
#pragma once

#include "cli/ask/prompt.h"
#include "policy/core/record.h"

/* Warnings go to `sink`. Returns NULL if memory ran out. */
struct approval_queue *approval_queue_new(struct event_base *base, const struct ruleset *ruleset,
                                          struct prompt *prompt, const struct sink *sink);
/* These two implement a sink's `ask` and `withdraw`. */
void *approval_queue_ask(struct approval_queue *approvals, const struct record *record,
                         sink_answer *answer, void *argument);
void approval_queue_withdraw(struct approval_queue *approvals, void *handle);
/* Accepts NULL. */
void approval_queue_free(struct approval_queue *approvals);
