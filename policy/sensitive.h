/* Whether a path or a grant reaches credentials (fs/credentials.list), or something that runs by
 * itself later (fs/autorun.h). It serves warnings, the trust review and the choice of logs. */
#pragma once

#include "policy/fs/fs_rules.h"

struct sensitive {
    char path[PATH_MAX];
    const char *holds; /* "credentials" */
};

/* Finds one that a grant or an exception covers or lies in, and that no deny keeps from `access`.
 * `home` has its links resolved. */
bool sensitive_find(const struct fs_rules *rules, const struct fs_rule *rule, enum fs_access access,
                    const char *home, struct sensitive *found);
/* What the first of them at or under `path` holds, or NULL; with `inside`, a path that lies in one
 * counts too. Links in `path` are resolved already. */
const char *sensitive_at(const struct context *context, const char *path, enum fs_access access,
                         bool inside);
/* The context's home with its links resolved, or "". */
void sensitive_home(const struct context *context, char home[PATH_MAX]);
/* Whether an entry of the policy wrote this rule, which is not just another spelling of one. */
bool sensitive_rule_is_written(const struct fs_rule *rule);
