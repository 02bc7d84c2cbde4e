/* Checks a command against the rules before its sandbox is made. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

/* Whether commands will be checked again at exec. Each platform implements this. */
bool preflight_is_followed(const struct ruleset *ruleset);
/* Why a refused write or command can't wait for the user's answer here, or NULL if it can. Each
 * platform implements this too. */
const char *preflight_why_not_ask(void);

/* Checks the shell string `script`, or if that is NULL the NULL-terminated `words`. `input` will be
 * the command's standard input. A denial is returned as the error, and sent to the sink too. If the
 * sink asks, a denial that the user will be asked about at exec is left until then. */
bool preflight_check(const struct ruleset *ruleset, const char *script, const char *const *words,
                     int input, const struct sink *sink, struct error *error) MUST_USE;
