/* Puts one question at a time before the user: through `picket approve` if that is running, else on
 * the run's terminal, with the sandbox stopped. It is driven by calls of prompt_poll, and borrows
 * what it is given. */
#pragma once

#include "cli/ask/choice.h"
#include "policy/net/host.h"
#include "policy/ruleset.h"

struct event_base;
struct run;

/* Called with true when a question takes the terminal, and with false when it gives it back, so
 * that the caller can hold back its own output in between. */
typedef void prompt_hold_output(void *context, bool held);

struct prompt *prompt_new(struct event_base *base, const struct ruleset *ruleset,
                          const char *program, prompt_hold_output *hold_output, void *context);
/* The run whose terminal may be used. */
void prompt_attach(struct prompt *prompt, struct run *run);
/* It doesn't touch the run, which may be gone. Accepts NULL. */
void prompt_free(struct prompt *prompt);

/* Whether there is anybody who could answer. */
bool prompt_has_user(const struct prompt *prompt);
void prompt_begin(struct prompt *prompt, const struct endpoint *target);
/* CHOICE_NONE until the question is over. One that isn't `wanted` any more ends as soon as it can
 * without surprising the user. `answered` says whether the choice was a person's. */
enum choice prompt_poll(struct prompt *prompt, bool wanted, bool *answered);
