/* Merges one document, or one flag, into a policy. Lists may hold duplicates afterwards. */
#pragma once

#include "base/json/jsonc.h"
#include "policy/core/field.h"

struct merge {
    struct policy *policy;
    const struct jsonc *document;
    struct origin origin; /* its file, which the policy owns, and whether it is managed */
    struct error *error;
    const struct context *context;
    const struct policy *managed, *always; /* the entries that `remove` can't drop, or NULL */
    struct policy_client *client;          /* while one is being read */
    struct policy_secret *secret;          /* likewise */
};

/* Applies `remove`, then the fields. The caller must have handled `extends` first. */
bool merge_document(const struct merge *merge) MUST_USE;
/* Merges the document's `always` alone. */
bool merge_always(const struct merge *merge) MUST_USE;
/* Warns of a top-level key that looks like a misspelt `always`. */
bool merge_warn_near_always(const struct merge *merge) MUST_USE;
bool merge_grant(struct policy *policy, const struct policy_grant *grant, struct error *error)
    MUST_USE;
