/* Reads a file or a template into a policy, after those that it extends. */
#pragma once

#include "policy/core/policy.h"

struct extends {
    struct policy *policy;        /* gains the fields, the sources and the warnings */
    const struct policy *managed; /* NULL, or what `remove` can't drop */
    const struct context *context;
    bool is_managed;
    bool skip_templates; /* for a caller that wants only what files say */
    struct error *error;
};

/* `path` is absolute. `draft` is NULL, or text that stands for the file. */
bool extends_load_file(const struct extends *loader, const char *path, enum policy_source_kind kind,
                       const char *draft) MUST_USE;
bool extends_load_template(const struct extends *loader, const char *name) MUST_USE;
