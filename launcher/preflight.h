/* The check of a command before its sandbox is made. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

/* Whether a check at exec will see what this one can't. Each platform has its own. */
bool preflight_is_followed(const struct ruleset *ruleset);

/* Judges the shell string `script`, or if that is NULL the NULL-terminated `words`, which will
 * read from the descriptor `input`. A denial is the error, and goes to the sink too. */
bool preflight_check(const struct ruleset *ruleset, const char *script, const char *const *words,
                     int input, const struct sink *sink, struct error *error) MUST_USE;
