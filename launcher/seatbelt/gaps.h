/* What a policy asks for and macOS can't do. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

/* Gives each to sink_fallback. `arguments` is the command, or NULL if it may be any. */
bool seatbelt_tell_gaps(const struct ruleset *ruleset, const char *const *arguments,
                        const struct sink *sink, struct error *error) MUST_USE;
