#include "launcher/environment.h"

#include "base/text.h"
#include "policy/fs/fs_glob.h"
#include "policy/net/proxy_url.h"
#include <string.h>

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

/* One alternative of an entry's braces. */
struct name_glob {
    const char *text;
    size_t precedence;
};

struct name_globs {
    struct name_glob *items;
    size_t count;
};

struct name_rules {
    struct name_globs allow, deny, except;
    struct arena arena;
};

static void name_rules_free(struct name_rules *rules)
{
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
            struct name_glob glob = {arena_text(arena, choices.items[j]), precedence};
            globs->items = arena_grow(arena, globs->items, globs->count, sizeof glob);
            if (!glob.text || !globs->items)
                return fail_memory(error);
            globs->items[globs->count++] = glob;
        }
    }
    return true;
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

/* A deny ignores letter case, as programs that read both npm_token and NPM_TOKEN do. */
static bool passes(const struct name_rules *rules, const char *name)
{
    if (among(loader_variables, COUNT_OF(loader_variables), name))
        return false;
    for (size_t i = 0; i < rules->deny.count; i++)
        if (matches(&rules->deny.items[i], name, true) &&
            !is_lifted(&rules->except, &rules->deny.items[i], name))
            return false;
    for (size_t i = 0; i < rules->allow.count; i++)
        if (matches(&rules->allow.items[i], name, false))
            return true;
    return !rules->allow.count || among(basics, COUNT_OF(basics), name);
}

bool environment_build(const struct ruleset *ruleset, struct environment *environment,
                       struct error *error)
{
    const struct policy *policy = ruleset->policy;
    const struct policy_env *env = &policy->env;
    AUTO_STRVEC struct strvec secrets = {0};
    __attribute__((cleanup(name_rules_free))) struct name_rules rules = {0};
    if (!expand(policy, &env->allow, &rules.allow, &rules.arena, error) ||
        !expand(policy, &env->deny, &rules.deny, &rules.arena, error) ||
        !expand(policy, &env->except, &rules.except, &rules.arena, error))
        return false;
    proxy_secret_variables(ruleset->policy, &secrets);
    for (const char *const *entry = ruleset->context.environment; *entry; entry++) {
        AUTO_FREE char *name = strndup(*entry, strcspn(*entry, "="));
        if (!name)
            return fail_memory(error);
        if (passes(&rules, name) && !strvec_has(&secrets, name))
            strvec_add(&environment->kept, *entry);
        else
            strvec_add(&environment->hidden, name);
    }
    for (size_t i = 0; i < env->set.count; i++)
        strvec_add(&environment->overrides, env->set.items[i].text);
    strvec_add(&environment->overrides, "FENCE_SANDBOX=1");
    if (secrets.failed || environment->kept.failed || environment->hidden.failed ||
        environment->overrides.failed)
        return fail_memory(error);
    return true;
}

void environment_free(struct environment *environment)
{
    strvec_free(&environment->kept);
    strvec_free(&environment->overrides);
    strvec_free(&environment->hidden);
}

static void describe_names(const char *label, const struct strvec *entries, struct buffer *out)
{
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < entries->count; i++) {
        buffer_add_char(&names, ' ');
        buffer_add(&names, entries->items[i], strcspn(entries->items[i], "="));
    }
    buffer_printf(out, "  %s:", label);
    text_add_line(out, "", entries->count ? buffer_text(&names) : " none");
    out->failed |= names.failed;
}

void environment_describe(const struct environment *environment, struct buffer *out)
{
    buffer_printf(out, "  passed on: %zu variables\n", environment->kept.count);
    describe_names("hidden", &environment->hidden, out);
    describe_names("set", &environment->overrides, out);
}
