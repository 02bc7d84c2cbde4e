/* What a policy asks for and macOS can't do. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

/* Reports each gap through sink_fallback. `arguments` is the command, or NULL if it is unknown. */
bool seatbelt_tell_gaps(const struct ruleset *ruleset, const char *const *arguments,
                        const struct sink *sink, struct error *error) MUST_USE;
