/* The connections that wait for the user's word: it merges their questions, limits how many are
 * put, and remembers the answers for the run. It borrows what it is given. */
#pragma once

#include "cli/ask/prompt.h"

/* `sink` gets its warnings. NULL if memory ran out. */
struct asker *asker_new(struct event_base *base, const struct ruleset *ruleset,
                        struct prompt *prompt, const struct sink *sink);
/* As the sink's ask and withdraw. */
void *asker_ask(struct asker *asker, const struct record *record, sink_answer *answer,
                void *argument);
void asker_withdraw(struct asker *asker, void *handle);
/* Accepts NULL. */
void asker_free(struct asker *asker);
