/* The templates hold their part of the list of things that run by themselves later. The build reads
 * that list as text, so this asks the compiled one. */
#include "base/text.h"
#include "policy/fs/autorun.h"
#include "policy/fs/fs_rules.h"
#include "tests/support/unit.h"
#include <stdlib.h>

static struct context context;

static bool is_denied(const struct fs_rules *rules, const char *folder, const char *between,
                      const char *name)
{
    char path[PATH_MAX], resolved[PATH_MAX];
    assert_true(text_format(path, sizeof path, "%s/%s%s", folder, between, name));
    path_resolve(path, NULL, resolved);
    return fs_denial(rules, FS_WRITE, resolved, NULL) != NULL;
}

static void check_template(const char *name, bool runs_agents)
{
    const char *const environment[] = {"HOME=/nonexistent/home", NULL};
    struct error error;
    assert_true(context_init(&context, getenv("SCRATCH"), environment, &error));
    struct policy *policy =
        policy_load(&(struct policy_request){.template_name = name}, &context, &error);
    assert_non_null(policy);
    struct fs_rules *rules = fs_rules_build(policy, &context, &error);
    assert_non_null(rules);
    AUTORUN_EACH (row) {
        bool needs_deny = row->guard == AUTORUN_IF_HOOKED || row->guard == AUTORUN_BY_POLICY;
        if (needs_deny && row->places & AUTORUN_PROJECT &&
            (!is_denied(rules, context.cwd, "a/b/", row->path) ||
             is_denied(rules, context.cwd, "node_modules/a/", row->path) ||
             is_denied(rules, context.cwd, "vendor/a/", row->path)))
            fail_msg("%s is wrong about %s in a project", name, row->path);
        if (runs_agents && row->places & AUTORUN_HOME &&
            (needs_deny || row->guard == AUTORUN_FROM_HOOKED_COMMANDS) &&
            is_denied(rules, context.home, "", row->path) != needs_deny)
            fail_msg("%s is wrong about ~/%s", name, row->path);
    }
    fs_rules_free(rules);
    policy_free(policy);
}

static void install_protects_what_runs_later_outside_dependencies(void **state)
{
    (void)state;
    check_template("install", false);
}

static void agent_also_protects_agents_settings_but_not_their_state(void **state)
{
    (void)state;
    check_template("agent", true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(install_protects_what_runs_later_outside_dependencies),
        cmocka_unit_test(agent_also_protects_agents_settings_but_not_their_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
