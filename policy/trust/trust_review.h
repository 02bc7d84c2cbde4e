/* What a project's policy grants that a stranger's repository should not get unasked. `{0}` is an
 * empty result, which owns its strings. */
#pragma once

#include "base/strvec.h"
#include "policy/ruleset.h"

struct trust_findings {
    struct rule_list notes; /* each a whole message, with file:line in it */
    /* What can change while the policy doesn't. */
    struct strvec targets; /* where the risky paths lead today */
    struct strvec digests; /* of the files of the clients' own policies */
    struct arena arena;
};

void trust_findings_free(struct trust_findings *findings);
#define AUTO_TRUST_FINDINGS __attribute__((cleanup(trust_findings_free)))

/* The project's policy, or NULL if none is in use. */
const struct policy_source *trust_review_project(const struct policy *policy);
/* The first of the sources that the project chose: those before it are the user's own. */
const struct policy_source *trust_review_first_source(const struct policy *policy);
bool trust_review_run(const struct ruleset *ruleset, struct trust_findings *findings,
                      struct error *error) MUST_USE;
