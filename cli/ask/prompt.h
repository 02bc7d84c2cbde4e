/* Asks the user one question at a time: through `picket approve` if that is running, and otherwise
 * on the run's terminal, with the sandbox paused. The caller drives it with prompt_poll. It borrows
 * its arguments. */
#pragma once

#include "cli/ask/choice.h"
#include "cli/ask/question.h"
#include "policy/ruleset.h"

struct event_base;
struct run;

/* Called with true when a question takes the terminal, and with false when it gives it back, so
 * that the caller can hold back its own output in between. */
typedef void prompt_hold_output(void *context, bool held);

struct prompt *prompt_new(struct event_base *base, const struct ruleset *ruleset,
                          const char *program, prompt_hold_output *hold_output, void *context);
/* Sets the run whose terminal may be borrowed. */
void prompt_attach(struct prompt *prompt, struct run *run);
/* Doesn't use the run, which may have been freed already. Accepts NULL. */
void prompt_free(struct prompt *prompt);

/* Whether there is anybody who could answer. */
bool prompt_has_user(const struct prompt *prompt);
void prompt_begin(struct prompt *prompt, const struct question *question);
/* Returns CHOICE_NONE until the question is over. `wanted` is false once nothing waits for
 * the answer: a posted question is then withdrawn, but one on the terminal stays. `answered` is set
 * if the user made the choice, and cleared if it is a denial by default. */
enum choice prompt_poll(struct prompt *prompt, bool wanted, bool *answered);
