/* Choosing a cgroup and reading its events, on folders laid out as the kernel lays them out. */
#include "launcher/linux/cgroup.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "tests/support/unit.h"
#include <string.h>

#define SERVICE "user.slice/user@1000.service"
#define SCOPE SERVICE "/app.slice/terminal.scope"

static const struct policy_limits both = {.memory.value = 1 << 20, .processes.value = 10};
static const struct policy_limits processes = {.processes.value = 10};

static void put(const char *root, const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];
    struct error error;
    assert_true(path_join(path, root, folder) && file_make_folders(path, 0700, &error));
    assert_true(path_join(path, path, name));
    assert_true(file_replace(path, text, strlen(text), 0600, &error));
}

static void delegate(const char *root, const char *folder, const char *controllers)
{
    put(root, folder, "cgroup.procs", "");
    put(root, folder, "cgroup.subtree_control", controllers);
    put(root, folder, "memory.max", "max\n");
}

static int make_root(void **state)
{
    char *root = malloc(PATH_MAX);
    assert_non_null(root);
    assert_true(path_join(root, getenv("SCRATCH"), "cgroup.XXXXXX"));
    assert_non_null(mkdtemp(root));
    delegate(root, SCOPE, "");
    *state = root;
    return 0;
}

static int free_root(void **state)
{
    free(*state);
    return 0;
}

static void the_nearest_with_the_controllers_is_chosen(void **state)
{
    char parent[PATH_MAX];
    delegate(*state, SERVICE, "cpu memory pids\n");
    delegate(*state, SERVICE "/app.slice", "pids\n");
    assert_true(cgroup_find_parent(*state, "/" SCOPE, &both, parent));
    assert_true(text_ends(parent, SERVICE));
    assert_true(cgroup_find_parent(*state, "/" SCOPE, &processes, parent));
    assert_true(text_ends(parent, "app.slice"));
}

static void there_is_none_without_delegation(void **state)
{
    char parent[PATH_MAX];
    put(*state, SERVICE, "cgroup.subtree_control", "memory pids\n");
    assert_false(cgroup_find_parent(*state, "/" SCOPE, &both, parent));
    assert_false(cgroup_find_parent(*state, "/../elsewhere", &both, parent));
}

static void a_run_never_steps_out_of_a_limited_cgroup(void **state)
{
    char parent[PATH_MAX];
    delegate(*state, SERVICE, "memory pids\n");
    assert_true(cgroup_find_parent(*state, "/" SCOPE, &both, parent));
    put(*state, SCOPE, "memory.max", "1073741824\n");
    assert_false(cgroup_find_parent(*state, "/" SCOPE, &both, parent));
}

static void events_name_the_limit_that_was_met(void **state)
{
    struct cgroup cgroup = {.procs = -1};
    struct sandbox_end end = {0};
    assert_true(path_join(cgroup.path, *state, SCOPE));
    put(*state, SCOPE, "memory.events", "max 7\noom 1\noom_kill 0\noom_group_kill 0\n");
    put(*state, SCOPE, "pids.events", "max 3\n");
    cgroup_inspect(&cgroup, &end);
    assert_true(end.memory_total && end.out_of_processes && !end.out_of_memory);
    put(*state, SCOPE, "memory.events", "max 7\noom 1\noom_kill 10\n");
    cgroup_inspect(&cgroup, &end);
    assert_true(end.out_of_memory);
}

static void a_cgroup_whose_limits_cannot_be_set_is_not_used(void **state)
{
    struct cgroup cgroup;
    struct error error;
    assert_false(cgroup_create(&cgroup, *state, &both, &error));
    assert_int_equal(cgroup.procs, -1);
    assert_string_equal(cgroup.path, "");
}

static bool exposed_by(const char *root, const char *policy)
{
    char path[PATH_MAX];
    struct context context;
    struct error error;
    put(root, "project", "policy.json", policy);
    assert_true(path_join(path, root, "project/policy.json") &&
                context_init(&context, root, NULL, &error));
    struct ruleset *ruleset = ruleset_load(&(struct policy_request){path}, &context, &error);
    assert_non_null(ruleset);
    bool exposed = cgroup_is_exposed(ruleset->filesystem);
    ruleset_free(ruleset);
    return exposed;
}

#define FILES(fields) "{\"filesystem\": {" fields "}}"
#define ALL "\"allowWrite\": [\"/\"]"

static void a_grant_over_the_hierarchy_exposes_it(void **state)
{
    assert_false(exposed_by(*state, "{}"));
    assert_false(exposed_by(*state, "{\"extends\": \"code\"}"));
    assert_true(exposed_by(*state, FILES(ALL)));
    assert_true(exposed_by(*state, FILES("\"allowWrite\": [\"/sys/fs/cgroup/user.slice\"]")));
    assert_false(exposed_by(*state, FILES(ALL ", \"denyWrite\": [\"/sys/fs/cgroup\"]")));
    assert_true(exposed_by(
        *state, FILES(ALL ", \"denyWrite\": [\"/sys\"], \"exceptWrite\": [\"/sys/fs/cgroup/a\"]")));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_root, free_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_nearest_with_the_controllers_is_chosen),
        TEST(there_is_none_without_delegation),
        TEST(a_run_never_steps_out_of_a_limited_cgroup),
        TEST(a_grant_over_the_hierarchy_exposes_it),
        TEST(events_name_the_limit_that_was_met),
        TEST(a_cgroup_whose_limits_cannot_be_set_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
