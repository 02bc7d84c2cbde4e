/* Which projects' policies, and which symlinks under grants, the user has accepted. The records
 * lie in picket's state folder, where no sandbox can write. */
#pragma once

#include "policy/trust/findings.h"

/* Reviews the project's policy, if one is in use, whether or not it has been accepted. */
bool trust_review(const struct ruleset *ruleset, struct trust_findings *findings,
                  struct error *error) MUST_USE;
/* Leaves in `findings` what the user has yet to accept of the project's policy: nothing unless one
 * is in use, has findings, and is new or changed. A record that can't be read counts as none. */
bool trust_pending(const struct ruleset *ruleset, struct trust_findings *findings,
                   struct error *error) MUST_USE;
/* Adds a finding for each grant that is left out because a symlink redirects it. */
bool trust_pending_links(const struct ruleset *ruleset, struct trust_findings *findings,
                         struct error *error) MUST_USE;
/* Loads what governs in place of an untrusted project's policy: the nearest trusted policy above
 * it, or the user's. `request` supplies the flags' grants. */
struct ruleset *trust_load_baseline(const struct ruleset *ruleset,
                                    const struct policy_request *request, struct error *error);

/* Records the project's files as the ruleset read them. */
bool trust_accept(const struct ruleset *ruleset, struct error *error) MUST_USE;
/* Likewise, but a policy with no findings needs no record. */
bool trust_accept_if_risky(const struct ruleset *ruleset, struct error *error) MUST_USE;
/* Consents to each symlink that redirects a grant, and builds the path rules again. */
bool trust_accept_links(struct ruleset *ruleset, struct error *error) MUST_USE;
/* A record of release 0.1.0 holds the targets of symlinks too. This turns them into consents. */
bool trust_migrate_links(struct ruleset *ruleset, struct error *error) MUST_USE;
/* Deletes the record of the project's policy, if one is in use, and the consents to symlinks. */
bool trust_revoke(const struct ruleset *ruleset, struct error *error) MUST_USE;
