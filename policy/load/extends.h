/* Loads a file or a template into a policy, after first loading those that it extends, from left to
 * right. One that is reached twice is merged only the first time. */
#pragma once

#include "policy/core/policy.h"

/* What the files' `always` keys come to. Whichever policy is being loaded owns the strings. */
struct always {
    struct policy rules;           /* from the user's files; each such file is one of its sources */
    struct rule_list misplaced;    /* the path of each other file that has one, and where */
    struct opt_bool require_trust; /* of the user's files, since it outlasts their policy too */
};

struct extends {
    struct policy *policy;        /* gains the fields, the sources and the warnings */
    const struct policy *managed; /* the entries that `remove` can't drop, or NULL */
    const struct context *context;
    struct always *always;
    bool is_managed;
    bool skip_templates; /* for a caller that wants only what files say, and drops the warnings */
    struct error *error;
    /* If set, nothing is merged. It gains the path of each file, even one that fails to load, and
     * the only error is a lack of memory. */
    struct rule_list *files;
};

/* `source` gives the kind, the absolute path and `of_user`. If its `text` is not NULL, that is used
 * instead of the file's contents. */
bool extends_load_file(const struct extends *loader, struct policy_source source) MUST_USE;
/* `names` is one template, or several joined by commas. */
bool extends_load_templates(const struct extends *loader, const char *names) MUST_USE;
