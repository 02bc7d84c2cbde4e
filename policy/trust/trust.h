/* Which projects' policies the user has accepted. Each has a record in the folder `trust` of
 * picket's state, where no sandbox can write. */
#pragma once

#include "policy/trust/trust_review.h"

/* Fills `findings` with what the user has yet to accept. It stays empty unless a project's policy
 * is in use, has findings, and is new or changed. An unreadable record counts as no record. */
bool trust_pending(const struct ruleset *ruleset, struct trust_findings *findings,
                   struct error *error) MUST_USE;
/* Records the project's files as the ruleset read them. */
bool trust_accept(const struct ruleset *ruleset, struct error *error) MUST_USE;
/* Like trust_accept, but writes no record if the review finds nothing. */
bool trust_accept_if_risky(const struct ruleset *ruleset, struct error *error) MUST_USE;
bool trust_revoke(const struct ruleset *ruleset, struct error *error) MUST_USE;
