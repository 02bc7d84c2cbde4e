/* Reads a file or a template into a policy, after those that it extends. */
#pragma once

#include "policy/core/policy.h"

struct chain {
    struct policy *policy;        /* gains the fields, the sources and the warnings */
    const struct policy *managed; /* NULL, or what `remove` can't drop */
    const struct place *place;
    bool is_managed;
    bool skip_templates; /* for a caller that wants only what files say */
    struct error *error;
};

/* `path` is absolute. `draft` is NULL, or text that stands for the file. */
bool chain_file(const struct chain *chain, const char *path, enum policy_source_kind kind,
                const char *draft) MUST_USE;
bool chain_template(const struct chain *chain, const char *name) MUST_USE;
