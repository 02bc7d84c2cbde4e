/* Which of the host's variables a command sees, by the policy's env section. The caller owns the
 * struct, which borrows from the policy; `{0}` is an empty one. */
#pragma once

#include "base/strvec.h"
#include "policy/core/context.h"
#include "policy/core/verdict.h"

/* One alternative of an entry's braces. */
struct name_glob {
    const char *text;
    size_t precedence;
    const struct rule *source;
};

struct name_globs {
    struct name_glob *items;
    size_t count;
};

struct env_rules {
    struct name_globs allow, deny, except;
    struct strvec secrets; /* the variables that hold a proxy's password */
    const struct policy *policy;
    const struct context *context;
    struct arena arena;
};

void env_rules_free(struct env_rules *rules);
#define AUTO_ENV_RULES __attribute__((cleanup(env_rules_free)))
/* Without a context, the host is taken to have no variables. */
bool env_rules_build(struct env_rules *rules, const struct policy *policy,
                     const struct context *context, struct error *error) MUST_USE;
/* The verdict borrows only from the policy. */
struct verdict env_check(const struct env_rules *rules, const char *name);
/* The secret that stands in for this variable, or NULL if the policy has none or it gives way. */
const struct policy_secret *env_find_secret(const struct env_rules *rules, const char *name);
/* Whether env.allow lets the name through, as an empty list does for all. Denies are ignored. */
bool env_is_listed(const struct env_rules *rules, const char *name);
/* Whether this is GIT_CONFIG_KEY_n, which names one of git's settings. */
bool env_is_git_key(const char *name);
/* Whether this is one name, which as an entry of a list would match no other. */
bool env_name_valid(const char *name, struct error *error) MUST_USE;
