/* What a project's policy grants that a stranger's repository should not get unasked. `{0}` is an
 * empty result, which owns its strings. */
#pragma once

#include "base/strvec.h"
#include "policy/plan.h"

struct risks {
    struct rule_list notes; /* each a whole message, with file:line in it */
    /* What can change while the policy doesn't. */
    struct strvec targets; /* where the risky paths lead today */
    struct strvec digests; /* of the files of the clients' own policies */
    struct arena arena;
};

void risks_free(struct risks *risks);
#define AUTO_RISKS __attribute__((cleanup(risks_free)))

/* The project's policy, or NULL if none is in use. */
const struct policy_source *risk_project(const struct policy *policy);
/* The first of the sources that the project chose: those before it are the user's own. */
const struct policy_source *risk_first_source(const struct policy *policy);
bool risks_find(const struct plan *plan, struct risks *risks, struct error *error) MUST_USE;
