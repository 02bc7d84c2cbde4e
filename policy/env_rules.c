#include "policy/env_rules.h"

#include "base/text.h"
#include "policy/core/secret.h"
#include "policy/fs/fs_glob.h"
#include "policy/net/proxy_url.h"
#include "policy/net/secret_set.h"
#include <ctype.h>
#include <string.h>

#define NAME_MAX_BYTES 255
#define PROVIDER_KEY_MIN_BYTES 20 /* no key that a template binds is shorter */

/* These are passed on even with an allow list, because ordinary programs misbehave without them. */
static const char *const basics[] = {
    "PATH",     "HOME", "USER", "LOGNAME",   "SHELL",    "PWD",     "TZ",    "LANG",
    "LANGUAGE", "LC_*", "TERM", "COLORTERM", "NO_COLOR", "COLUMNS", "LINES",
};

static const char *const loader_variables[] = {"LD_*", "DYLD_*"};

static bool among(const char *const *patterns, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (glob_part_matches(patterns[i], name, strlen(name), false))
            return true;
    return false;
}

void env_rules_free(struct env_rules *rules)
{
    strvec_free(&rules->secrets);
    arena_free(&rules->arena);
}

static bool expand(const struct policy *policy, const struct rule_list *rules,
                   struct name_globs *globs, struct arena *arena, struct error *error)
{
    for (size_t i = 0; i < rules->count; i++) {
        AUTO_STRVEC struct strvec choices = {0};
        size_t precedence = policy_precedence(policy, &rules->items[i].origin);
        if (!glob_expand_braces(rules->items[i].text, &choices, error))
            return fail_within(error, "env pattern \"%.100s\"", rules->items[i].text);
        if (choices.failed)
            return fail_memory(error);
        for (size_t j = 0; j < choices.count; j++) {
            struct name_glob glob = {arena_text(arena, choices.items[j]), precedence,
                                     &rules->items[i]};
            globs->items = arena_grow(arena, globs->items, globs->count, sizeof glob);
            if (!glob.text || !globs->items)
                return fail_memory(error);
            globs->items[globs->count++] = glob;
        }
    }
    return true;
}

bool env_rules_build(struct env_rules *rules, const struct policy *policy,
                     const struct context *context, struct error *error)
{
    const struct policy_env *env = &policy->env;
    rules->policy = policy;
    rules->context = context;
    proxy_secret_variables(policy, &rules->secrets);
    return expand(policy, &env->allow, &rules->allow, &rules->arena, error) &&
           expand(policy, &env->deny, &rules->deny, &rules->arena, error) &&
           expand(policy, &env->except, &rules->except, &rules->arena, error) &&
           (!rules->secrets.failed || fail_memory(error));
}

static bool matches(const struct name_glob *glob, const char *name, bool fold)
{
    return glob_part_matches(glob->text, name, strlen(name), fold);
}

/* As with paths, an exception lifts the denies of the files and templates before its own, and those
 * of its own file unless they are narrower. Nothing outranks a managed deny. */
static bool is_lifted(const struct name_globs *exceptions, const struct name_glob *deny,
                      const char *name)
{
    for (size_t i = 0; i < exceptions->count; i++) {
        const struct name_glob *except = &exceptions->items[i];
        if (except->precedence < deny->precedence || !matches(except, name, false))
            continue;
        if (except->precedence > deny->precedence || !matches(except, deny->text, true) ||
            matches(deny, except->text, true))
            return true;
    }
    return false;
}

bool env_is_listed(const struct env_rules *rules, const char *name)
{
    for (size_t i = 0; i < rules->allow.count; i++)
        if (matches(&rules->allow.items[i], name, false))
            return true;
    return !rules->allow.count || among(basics, COUNT_OF(basics), name);
}

static const char *host_value(const struct env_rules *rules, const char *name)
{
    return rules->context ? context_variable(rules->context, name) : NULL;
}

bool env_is_git_key(const char *name)
{
    static const char prefix[] = "GIT_CONFIG_KEY_";
    if (!text_starts(name, prefix))
        return false;
    name += strlen(prefix);
    return *name && !name[strspn(name, "0123456789")];
}

/* Whether the variable names one of git's settings, with no room for a token. A URL in the name may
 * have a host and a port, but no path and no user other than git: url.https://HOST/.insteadOf. */
static bool names_plain_git_setting(const struct env_rules *rules, const char *name)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.-:";
    const char *value = env_is_git_key(name) ? host_value(rules, name) : NULL;
    if (!value)
        return false;
    const char *at = value + strspn(value, plain);
    if (text_starts(at, "//"))
        at += 2 + strspn(at + 2, plain);
    if (text_starts(value, "url.git@") || text_starts(value, "url.ssh://git@"))
        at += 1 + strspn(at + 1, plain);
    if (text_starts(at, "/.") && !strchr(at + 2, '.'))
        at += 1 + strspn(at + 1, plain);
    return !*at;
}

/* A deny ignores letter case, as programs that read both npm_token and NPM_TOKEN do. Managed
 * entries come first in the list, so a verdict never offers a grant that one of them would defeat.
 */
static struct verdict check_lists(const struct env_rules *rules, const char *name)
{
    if (among(loader_variables, COUNT_OF(loader_variables), name))
        return (struct verdict){.kind = KIND_ENV,
                                .reason = "the dynamic loader's variables never pass",
                                .advice = "set it inside the sandbox, or in env.set"};
    if (strvec_has(&rules->secrets, name))
        return (struct verdict){.kind = KIND_ENV,
                                .reason = "it holds a proxy's password",
                                .advice = "give the command a variable of its own"};
    for (size_t i = 0; i < rules->deny.count; i++) {
        const struct name_glob *deny = &rules->deny.items[i];
        const struct origin *origin = &deny->source->origin;
        /* The templates' *_KEY_* is meant for another kind of key. */
        if (origin_is_template(origin) && !origin->managed && names_plain_git_setting(rules, name))
            continue;
        if (matches(deny, name, true) && !is_lifted(&rules->except, deny, name))
            return verdict_of_rule(VERDICT_DENY, KIND_ENV, "env.deny", deny->source, GRANT_ENV);
    }
    if (env_is_listed(rules, name))
        return (struct verdict){VERDICT_ALLOW, KIND_ENV};
    return (struct verdict){.kind = KIND_ENV,
                            .rule = "env.allow",
                            .reason = "env.allow doesn't list it",
                            .grant = GRANT_ENV};
}

/* Whether the user or the managed policy, and not just a template, hides the variable. */
static bool user_hides(const struct env_rules *rules, const char *name)
{
    for (size_t i = 0; i < rules->deny.count; i++) {
        const struct name_glob *deny = &rules->deny.items[i];
        const struct origin *origin = &deny->source->origin;
        if ((origin->managed || !origin_is_template(origin)) && matches(deny, name, true) &&
            !is_lifted(&rules->except, deny, name))
            return true;
    }
    return !env_is_listed(rules, name);
}

/* Beside an untrusted policy, only a flag can undo a secret of the user's. */
static bool user_passes(const struct env_rules *rules, const char *name)
{
    const struct policy *lender = rules->policy->lender;
    const bool flags_only = lender && policy_find_secret(lender, name);
    for (size_t i = 0; i < rules->except.count; i++) {
        const struct origin *origin = &rules->except.items[i].source->origin;
        if (!origin_is_template(origin) && (!flags_only || origin_is_flag(origin)) &&
            matches(&rules->except.items[i], name, false))
            return true;
    }
    return false;
}

/* A value that is too short for an optional secret is a dummy key, such as a local server takes. A
 * template's secret also gives way to whatever the user has said about the variable. */
const struct policy_secret *env_find_secret(const struct env_rules *rules, const char *name)
{
    const struct policy_secret *secret = policy_find_secret(rules->policy, name);
    if (!secret)
        return NULL;
    const bool built_in = origin_is_template(&secret->name.origin);
    const char *value = host_value(rules, name);
    if (value && secret->optional.on &&
        strlen(value) < (built_in ? PROVIDER_KEY_MIN_BYTES : SECRET_MIN_BYTES))
        return NULL;
    for (size_t i = 0; i < secret->unless_set.count; i++)
        if (host_value(rules, secret->unless_set.items[i].text))
            return NULL;
    return built_in && (user_hides(rules, name) || user_passes(rules, name)) ? NULL : secret;
}

struct verdict env_check(const struct env_rules *rules, const char *name)
{
    const struct policy_secret *secret = env_find_secret(rules, name);
    if (!secret)
        return check_lists(rules, name);
    struct verdict verdict = {.kind = KIND_ENV,
                              .rule = "secrets",
                              .pattern = secret->name.text,
                              .origin = secret->name.origin,
                              .reason = "the command gets a placeholder"};
    if (origin_is_template(&secret->name.origin))
        verdict.grant = GRANT_ENV;
    else
        verdict.advice = "to pass the value itself, list the secret under \"remove\"";
    return verdict;
}

bool env_name_valid(const char *name, struct error *error)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_')
        length++;
    /* The text is not quoted, since NAME=value or an expanded $NAME would put a secret in a log. */
    return (length && !name[length] && length <= NAME_MAX_BYTES) ||
           fail(error,
                "give one variable's name, with no $, value or wildcard: at most %d letters, "
                "digits and underscores",
                NAME_MAX_BYTES);
}
