/* Which projects' policies the user has accepted. Each has a record in the folder `trust` of
 * picket's state, where no sandbox can write. */
#pragma once

#include "policy/trust/trust_review.h"

/* Leaves in `findings` what the user has yet to accept: nothing unless a project's policy is in
 * use, is risky, and is new or changed. A record that can't be read counts as none. */
bool trust_pending(const struct ruleset *ruleset, struct trust_findings *findings,
                   struct error *error) MUST_USE;
/* Records the project's files as the ruleset read them. */
bool trust_accept(const struct ruleset *ruleset, struct error *error) MUST_USE;
/* Likewise, but a policy with no risks needs no record. */
bool trust_accept_if_risky(const struct ruleset *ruleset, struct error *error) MUST_USE;
bool trust_revoke(const struct ruleset *ruleset, struct error *error) MUST_USE;
