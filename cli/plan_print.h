/* All that a run on this host would enforce, in sections for a person. */
#pragma once

#include "base/buffer.h"
#include "policy/ruleset.h"

bool plan_print(const struct ruleset *ruleset, struct buffer *out, struct error *error) MUST_USE;
