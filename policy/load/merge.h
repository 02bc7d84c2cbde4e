/* Puts one document, or one flag, on top of a policy. Lists may hold duplicates afterwards. */
#pragma once

#include "base/json/jsonc.h"
#include "policy/core/field.h"

struct merge {
    struct policy *policy;
    const struct policy *managed; /* NULL, or what `remove` can't drop */
    const struct jsonc *document;
    struct origin origin; /* its file, which the policy owns, and whether it is managed */
    struct error *error;
    struct policy_client *client; /* while one is being read */
};

/* Applies `remove`, then the fields. `extends` is the caller's, and comes first. */
bool merge_document(const struct merge *merge) MUST_USE;
bool merge_grant(struct policy *policy, const struct policy_grant *grant, struct error *error)
    MUST_USE;
