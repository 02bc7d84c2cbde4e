#include "launcher/environment.h"

#include "base/text.h"
#include "launcher/package_setup.h"
#include "policy/env_rules.h"
#include <string.h>

/* git refuses to run if a setting that GIT_CONFIG_COUNT counts has no name. */
static void rename_hidden_git_settings(struct environment *environment)
{
    for (size_t i = 0; i < environment->hidden.count; i++)
        if (env_is_git_key(environment->hidden.items[i]))
            strvec_printf(&environment->overrides, "%s=picket.hidden",
                          environment->hidden.items[i]);
}

bool environment_build(const struct ruleset *ruleset, struct environment *environment,
                       struct error *error)
{
    const struct policy_env *env = &ruleset->policy->env;
    AUTO_ENV_RULES struct env_rules rules = {0};
    if (!env_rules_build(&rules, ruleset->policy, &ruleset->context, error))
        return false;
    for (const char *const *entry = ruleset->context.environment; *entry; entry++) {
        AUTO_FREE char *name = strndup(*entry, strcspn(*entry, "="));
        if (!name)
            return fail_memory(error);
        if (env_check(&rules, name).outcome == VERDICT_ALLOW)
            strvec_add(&environment->kept, *entry);
        else
            strvec_add(env_find_secret(&rules, name) ? &environment->replaced
                                                     : &environment->hidden,
                       name);
    }
    if (env_check(&rules, "GIT_CONFIG_COUNT").outcome == VERDICT_ALLOW)
        rename_hidden_git_settings(environment);
    if (!package_setup_variables(ruleset, &environment->overrides, error))
        return false;
    for (size_t i = 0; i < env->set.count; i++)
        strvec_add(&environment->overrides, env->set.items[i].text);
    strvec_add(&environment->overrides, "FENCE_SANDBOX=1");
    if (environment->kept.failed || environment->hidden.failed || environment->replaced.failed ||
        environment->overrides.failed)
        return fail_memory(error);
    return true;
}

void environment_free(struct environment *environment)
{
    strvec_free(&environment->kept);
    strvec_free(&environment->overrides);
    strvec_free(&environment->hidden);
    strvec_free(&environment->replaced);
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
    if (environment->replaced.count)
        describe_names("replaced by placeholders", &environment->replaced, out);
    describe_names("set", &environment->overrides, out);
}
