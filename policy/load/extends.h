/* Loads a file or a template into a policy, after first loading those that it extends. */
#pragma once

#include "policy/core/policy.h"

struct extends {
    struct policy *policy;        /* gains the fields, the sources and the warnings */
    const struct policy *managed; /* the entries that `remove` can't drop, or NULL */
    const struct context *context;
    bool is_managed;
    bool skip_templates; /* for a caller that wants only what files say */
    struct error *error;
    struct rule_list *files; /* NULL, or gains the path of each file, even one that fails to load */
    bool skip_fields;        /* for a caller that wants only `files` */
};

/* `path` is absolute. If `draft` is not NULL, it is used instead of the file's contents. */
bool extends_load_file(const struct extends *loader, const char *path, enum policy_source_kind kind,
                       const char *draft) MUST_USE;
bool extends_load_template(const struct extends *loader, const char *name) MUST_USE;
