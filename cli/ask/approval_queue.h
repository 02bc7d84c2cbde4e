/* The connections that wait for the user's word: it merges their questions, limits how many are
 * put, and remembers the answers for the run. It borrows what it is given. */
#pragma once

#include "cli/ask/prompt.h"
#include "policy/core/record.h"

/* `sink` gets its warnings. NULL if memory ran out. */
struct approval_queue *approval_queue_new(struct event_base *base, const struct ruleset *ruleset,
                                          struct prompt *prompt, const struct sink *sink);
/* As the sink's ask and withdraw. */
void *approval_queue_ask(struct approval_queue *approvals, const struct record *record,
                         sink_answer *answer, void *argument);
void approval_queue_withdraw(struct approval_queue *approvals, void *handle);
/* Accepts NULL. */
void approval_queue_free(struct approval_queue *approvals);
