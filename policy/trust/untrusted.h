/* What is left of a project's policy that runs without being trusted. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

/* Puts the baseline's values in place of the project's where they act outside the sandbox. Fails if
 * such a value can't simply be left out. */
bool untrusted_withhold(struct ruleset *ruleset, const struct sink *sink, struct error *error)
    MUST_USE;
/* Returns the baseline with the project's restrictions on top. It takes `ruleset` over. */
struct ruleset *untrusted_restrict(struct ruleset *ruleset, const struct policy_request *request,
                                   struct error *error);
