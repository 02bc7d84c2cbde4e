#include "tests/support/unit.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_rules.h"
#include "policy/ruleset.h"
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each test runs in an empty project, whose name is full of wildcards, with `../home` beside it. */
struct fixture {
    char home[PATH_MAX + sizeof "HOME="];
    const char *environment[2];
    struct ruleset *ruleset;
};

static int set_up_fixture(void **state)
{
    char root[PATH_MAX];
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    if (!fixture || !getenv("SCRATCH") || !path_join(root, getenv("SCRATCH"), "rules.XXXXXX") ||
        !mkdtemp(root) || chdir(root) != 0)
        return -1;
    text_format(fixture->home, sizeof fixture->home, "HOME=%s/home", root);
    fixture->environment[0] = fixture->home;
    return mkdir("home", 0700) || mkdir("[p]*{a,b}", 0700) || chdir("[p]*{a,b}");
}

static int tear_down_fixture(void **state)
{
    struct fixture *fixture = *state;
    ruleset_free(fixture->ruleset);
    free(fixture);
    return 0;
}

static void write_file(const char *path, const char *text)
{
    struct error error;
    assert_true(file_replace(path, text, strlen(text), 0600, &error));
}

static void load_policy(struct fixture *fixture, const char *policy)
{
    struct context context;
    struct error error;
    write_file("fence.json", policy);
    assert_true(context_init(&context, NULL, fixture->environment, &error));
    fixture->ruleset = ruleset_load(&(struct policy_request){0}, &context, &error);
    if (!fixture->ruleset)
        fail_msg("%s", error.text);
}

static struct verdict check_path(const struct fixture *fixture, enum fs_access access,
                                 const char *path)
{
    char whole[PATH_MAX], resolved[PATH_MAX];
    struct error error;
    assert_true(context_expand(&fixture->ruleset->context, path, whole, &error));
    return fs_check(fixture->ruleset->filesystem, access, whole, resolved);
}

#define assert_verdict(state, access, path, wanted)                                                \
    assert_int_equal(check_path(*(state), access, path).outcome, wanted)

static void a_verdict_names_its_rule_and_line(void **state)
{
    load_policy(*state,
                "{\"filesystem\": {\"allowWrite\": [\".\"],\n\"denyWrite\": [\"**/.env\"]}}");
    struct verdict verdict = check_path(*state, FS_WRITE, "a/.env");
    assert_string_equal(verdict.rule, "filesystem.denyWrite");
    assert_string_equal(verdict.pattern, "**/.env");
    assert_int_equal(verdict.origin.line, 2);
    assert_int_equal(verdict.grant, GRANT_WRITE);
    assert_string_equal(check_path(*state, FS_WRITE, "~/file").rule, "filesystem.allowWrite");
    assert_int_equal(check_path(*state, FS_WRITE, ".git").outcome, VERDICT_ALLOW);
    assert_int_equal(check_path(*state, FS_WRITE, "fence.json").grant, GRANT_NONE);
}

static void an_exception_lifts_only_its_own_file_and_its_parents(void **state)
{
    write_file("parent.json",
               "{\"filesystem\": {\"denyWrite\": [\"old\"], \"exceptWrite\": [\"new\"]}}");
    load_policy(*state, "{\"extends\": \"./parent.json\", \"filesystem\": {\"allowWrite\": [\".\"],"
                        "\"denyWrite\": [\"new\", \"own\", \"own/free/kept\"],"
                        "\"exceptWrite\": [\"old\", \"own/free\"]}}");
    assert_verdict(state, FS_WRITE, "old/file", VERDICT_ALLOW);
    assert_verdict(state, FS_WRITE, "new/file", VERDICT_DENY);
    assert_verdict(state, FS_WRITE, "own/file", VERDICT_DENY);
    assert_verdict(state, FS_WRITE, "own/free/file", VERDICT_ALLOW);
    assert_verdict(state, FS_WRITE, "own/free/kept", VERDICT_DENY);
}

static void what_cannot_be_read_cannot_be_written(void **state)
{
    load_policy(*state, "{\"filesystem\": {\"allowWrite\": [\".\"], \"denyRead\": [\"a\", \"b\"],"
                        "\"exceptWrite\": [\"a\"], \"exceptRead\": [\"b\"]}}");
    assert_verdict(state, FS_WRITE, "a", VERDICT_DENY);
    assert_verdict(state, FS_WRITE, "b", VERDICT_ALLOW);
}

static void protection_never_changes_what_can_be_read(void **state)
{
    load_policy(*state, "{\"filesystem\": {\"defaultDenyRead\": true, \"allowWrite\": [\".\"]}}");
    assert_verdict(state, FS_READ, ".bashrc", VERDICT_ALLOW);
    assert_verdict(state, FS_WRITE, ".bashrc", VERDICT_DENY);
    assert_verdict(state, FS_READ, "~/.bashrc", VERDICT_DENY);
}

static void symlinks_resolve_as_realpath_says(void **state)
{
    static const char *const paths[] = {"l/..", "l/up/l", "chain/../b", "a//b/./", "l/up/../home"};
    char cwd[PATH_MAX], whole[PATH_MAX], expected[PATH_MAX], resolved[PATH_MAX];
    (void)state;
    assert_int_equal(mkdir("a", 0700) || mkdir("a/b", 0700) || symlink("a/b", "l") ||
                         symlink("../..", "a/b/up") || symlink("l/", "chain") ||
                         symlink("loop", "loop") || !getcwd(cwd, sizeof cwd),
                     0);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_true(path_join(whole, cwd, paths[i]) && realpath(whole, expected));
        assert_int_equal(path_resolve(whole, NULL, resolved), 0);
        assert_string_equal(resolved, expected);
    }
    assert_true(path_join(whole, cwd, "loop/x"));
    assert_int_not_equal(path_resolve(whole, NULL, resolved), 0);
}

static void a_missing_folder_does_not_hide_a_later_symlink(void **state)
{
    assert_int_equal(symlink("../home", "out"), 0);
    load_policy(*state, "{\"filesystem\": {\"allowWrite\": [\".\"]}}");
    assert_verdict(state, FS_WRITE, "missing/../out/file", VERDICT_DENY);
    assert_verdict(state, FS_WRITE, "missing/../file", VERDICT_ALLOW);
}

static void rules_survive_encoding_and_damage_is_noticed(void **state)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer again = {0};
    struct error error;
    load_policy(*state, "{\"extends\": \"code-strict\"}");
    fs_rules_encode(((struct fixture *)*state)->ruleset->filesystem, &bytes);
    struct cursor in = cursor_over(bytes.data, bytes.size);
    struct fs_rules *decoded = fs_rules_decode(&in, &error);
    assert_non_null(decoded);
    fs_rules_encode(decoded, &again);
    fs_rules_free(decoded);
    assert_int_equal(again.size, bytes.size);
    assert_memory_equal(again.data, bytes.data, bytes.size);
    for (size_t size = 0; size < bytes.size; size += 397) {
        in = cursor_over(bytes.data, size);
        assert_null(fs_rules_decode(&in, &error));
    }
}

static void each_writable_path_is_listed_once(void **state)
{
    AUTO_STRVEC struct strvec paths = {0};
    load_policy(*state,
                "{\"filesystem\": {\"allowWrite\": [\"~/a/b\", \"~/a\", \"~/a/**\", \"~/c*\"]}}");
    fs_writable_paths(((struct fixture *)*state)->ruleset->filesystem, &paths);
    assert_int_equal(paths.count, 2);
    assert_true(text_ends(paths.items[0], "/home/a") && text_ends(paths.items[1], "/home/c*"));
}

/* Entries that nest, repeat and differ in case alone, in an order that is not their paths'. */
static void add_many_entries(struct buffer *policy, const char *field, unsigned step)
{
    static const char *const endings[] = {"",     "/a",      "/a/b", "/A",
                                          "-a/b", "/**/*.x", "/*/b", "/a/b/c.x"};
    buffer_printf(policy, "\"%s\": [", field);
    for (unsigned i = 0; i <= FS_MOST_UNINDEXED; i++)
        buffer_printf(policy, "\"~/d%u%s\",", i * step % 1499, endings[i % COUNT_OF(endings)]);
    buffer_add_text(policy, "],");
}

static void the_index_of_a_large_set_finds_the_rule_that_a_scan_does(void **state)
{
    static const char *const fields[] = {"denyRead",    "denyWrite",  "exceptRead",
                                         "exceptWrite", "allowWrite", "allowRead"};
    static const char *const endings[] = {"", "/a", "/A/b", "-a", "/a/b/c.x"};
    struct fixture *fixture = *state;
    AUTO_BUFFER struct buffer policy = {0};
    unsigned denied = 0, allowed = 0;
    buffer_add_text(&policy, "{\"filesystem\": {");
    for (unsigned i = 0; i < COUNT_OF(fields); i++)
        add_many_entries(&policy, fields[i], 7 + 10 * i);
    buffer_add_text(&policy, "}}");
    load_policy(fixture, buffer_text(&policy));
    const struct fs_rules *indexed = fixture->ruleset->filesystem;
    struct fs_rules scanned = *indexed;
    memset(scanned.by_base, 0, sizeof scanned.by_base);
    for (unsigned i = 0; i < 1000; i++) {
        char path[PATH_MAX];
        assert_true(text_format(path, sizeof path, "%s/d%u%s", fixture->ruleset->context.home,
                                i / 3, endings[i % COUNT_OF(endings)]));
        for (enum fs_effect effect = FS_DENY_READ; effect <= FS_ALLOW_READ; effect++) {
            assert_true(indexed->by_base[effect].count > 0);
            assert_ptr_equal(fs_find(indexed, effect, path), fs_find(&scanned, effect, path));
            assert_int_equal(fs_reaches_into(indexed, effect, path),
                             fs_reaches_into(&scanned, effect, path));
        }
        struct verdict verdict = fs_judge(indexed, FS_WRITE, path, NULL);
        assert_ptr_equal(verdict.pattern, fs_judge(&scanned, FS_WRITE, path, NULL).pattern);
        allowed += verdict_allows(&verdict);
        denied += !verdict_allows(&verdict) && verdict.pattern;
    }
    assert_true(allowed > 50 && denied > 50);
}

#define IN_SCENE(test) cmocka_unit_test_setup_teardown(test, set_up_fixture, tear_down_fixture)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCENE(a_verdict_names_its_rule_and_line),
        IN_SCENE(an_exception_lifts_only_its_own_file_and_its_parents),
        IN_SCENE(what_cannot_be_read_cannot_be_written),
        IN_SCENE(protection_never_changes_what_can_be_read),
        IN_SCENE(symlinks_resolve_as_realpath_says),
        IN_SCENE(a_missing_folder_does_not_hide_a_later_symlink),
        IN_SCENE(rules_survive_encoding_and_damage_is_noticed),
        IN_SCENE(each_writable_path_is_listed_once),
        IN_SCENE(the_index_of_a_large_set_finds_the_rule_that_a_scan_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
