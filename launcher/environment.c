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

static bool expand(const struct rule_list *rules, struct strvec *patterns, struct error *error)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (glob_expand_braces(rules->items[i].text, patterns, error))
            continue;
        error_prefix(error, "env pattern \"%.100s\"", rules->items[i].text);
        return false;
    }
    return !patterns->failed || fail_memory(error);
}

static bool listed(const struct strvec *patterns, const char *name, bool fold)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (glob_part_matches(patterns->items[i], name, strlen(name), fold))
            return true;
    return false;
}

/* A deny ignores letter case, as programs that read both npm_token and NPM_TOKEN do. */
static bool passes(const struct strvec *allow, const struct strvec *deny, const char *name)
{
    if (among(loader_variables, COUNT_OF(loader_variables), name) || listed(deny, name, true))
        return false;
    return !allow->count || listed(allow, name, false) || among(basics, COUNT_OF(basics), name);
}

bool environment_build(const struct ruleset *ruleset, struct environment *environment,
                       struct error *error)
{
    const struct policy_env *env = &ruleset->policy->env;
    AUTO_STRVEC struct strvec secrets = {0};
    AUTO_STRVEC struct strvec allow = {0};
    AUTO_STRVEC struct strvec deny = {0};
    if (!expand(&env->allow, &allow, error) || !expand(&env->deny, &deny, error))
        return false;
    proxy_secret_variables(ruleset->policy, &secrets);
    for (const char *const *entry = ruleset->context.environment; *entry; entry++) {
        AUTO_FREE char *name = strndup(*entry, strcspn(*entry, "="));
        if (!name)
            return fail_memory(error);
        if (passes(&allow, &deny, name) && !strvec_has(&secrets, name))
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
