#include "policy/net/git_rules.h"

#include "policy/exec/ssh/ssh_copy.h"
#include "policy/net/git_request.h"
#include "tests/support/unit.h"

static struct rule fetches[] = {{"a.test/acme/*"}, {"a.test/deep/**"}, {"b.test:8443/x.git"}};
static struct rule pushes[] = {{"a.test/team/app refs/heads/agent/*"}};
static const struct policy policy = {
    .git = {{fetches, COUNT_OF(fetches)}, {pushes, COUNT_OF(pushes)}}};

static int build_rules(void **state)
{
    struct error error;
    return !(*state = net_rules_build(&policy, NET_FOR_SANDBOX, &error));
}

static int free_rules(void **state)
{
    net_rules_free(*state);
    return 0;
}

static void each_spelling_gets_the_same_verdict(void **state)
{
    static const struct {
        const char *text;
        bool allowed;
    } cases[] = {
        {"fetch a.test/acme/app", true},
        {"fetch git@A.test:acme/App.git", true},
        {"fetch ssh://git@a.test:2222/~/acme/app/.git/", true},
        {"fetch https://user:word@a.test/acme/app/", true},
        {"fetch a.test/acme/app/more", false},
        {"fetch a.test/acme", false},
        {"fetch a.test/deep/a/b/c", true},
        {"fetch a.test/deeper/a", false},
        {"fetch b.test/x", true},
        {"fetch b.test/acme/app", false},
        {"fetch a.test/team/app", true},
        {"push a.test/team/app refs/heads/agent/a/b", true},
        {"push a.test/team/app refs/heads/Agent/a", false},
        {"push a.test/team/app refs/heads/agent", false},
        {"push a.test/acme/app refs/heads/agent/a", false},
        {"delete a.test/team/app refs/heads/agent/a", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct git_action action;
        struct error error;
        if (!git_action_parse(&action, cases[i].text, &error) ||
            (git_check(net_rules_git(*state), &action).outcome == VERDICT_ALLOW) !=
                cases[i].allowed)
            fail_msg("wrong for %s", cases[i].text);
    }
}

static void malformed_rules_paths_and_refs_are_refused(void **state)
{
    static const char *const rules[] = {"a.test",         "a.test/",      "https://a.test/b",
                                        "git@a.test:b/c", "*.a.test/b",   "a.test/**/b",
                                        "a.test/b**",     "a.test/b/../c"};
    static const char *const paths[] = {"",    "/",    "a//b", "a/./b", "a/.. /b", "-a",
                                        "a'b", "a\nb", "a;b",  "a/*",   "a%2fb",   "a\\b"};
    static const char *const refs[] = {"main",     "HEAD",      "refs/a/../b", "refs/a.lock",
                                       "refs/a b", "refs/a\nb", "refs/*",      "refs//a"};
    struct git_remote remote;
    struct error error;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        assert_false(git_fetch_rule_valid(rules[i], &error));
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_false(git_remote_set_path(&remote, paths[i], strlen(paths[i])));
    for (size_t i = 0; i < COUNT_OF(refs); i++)
        assert_false(git_ref_valid(refs[i]));
    assert_true(git_ref_valid("refs/heads/caf\xc3\xa9/a-1.2"));
}

static void requests_are_decoded_once(void **state)
{
    static const struct {
        const char *method, *path;
        bool allowed;
    } cases[] = {
        {"POST", "/acme/%61pp.git/git-upload-pack", true},
        {"POST", "/acme/my%20app/git-upload-pack", true},
        {"POST", "/acme%2fapp/git-upload-pack", false},
        {"POST", "/acme/%252e%252e/git-upload-pack", false},
        {"POST", "/acme/%2e%2e/git-upload-pack", false},
        {"POST", "/acme/app/git-receive-pack", false},
        {"GET", "/acme/app.git/info/lfs/objects/0a1b", true},
        {"PUT", "/acme/app.git/info/lfs/objects/0a1b", false},
        {"PUT", "/team/app.git/gitlab-lfs/objects/0a1b/12", true},
        {"POST", "/team/app.git/info/lfs/../../git-receive-pack", false},
        {"POST", "/team/app.git/info/lfs/git-receive-pack", false},
        {"POST", "/team/app.git/info/lfs/a?/git-receive-pack", false},
    };
    const struct endpoint target = {{.text = "a.test"}, GIT_HTTPS_PORT};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct git_request request;
        git_request_check(*state, &target, cases[i].method, cases[i].path, &request);
        if (verdict_allows(&request.verdict) != cases[i].allowed)
            fail_msg("wrong for %s", cases[i].path);
    }
}

static void copy_commands_take_only_listed_options(void **state)
{
    static const struct {
        const char *command;
        enum ssh_copy copy;
        const char *out;
    } cases[] = {
        {"rsync --server --sender -vre.iLs . a\\ b *", COPY_DOWNLOAD,
         "rsync --server --sender -vre.iLs -- . a\\ b *"},
        {"rsync --server --sender -e.L . --remove-source-files", COPY_DOWNLOAD,
         "rsync --server --sender -e.L -- . --remove-source-files"},
        {"rsync --server --sender --remove-source-files . a", COPY_REFUSED,
         "--remove-source-files"},
        {"rsync --server --sender --log-file=a . a", COPY_REFUSED, "--log-file=a"},
        {"rsync --server --sender -se.L", COPY_REFUSED, "-se.L"},
        {"rsync --server --sender -e.L . a;b", COPY_REFUSED, "a;b"},
        {"rsync --server -e.L --temp-dir a . b", COPY_UPLOAD,
         "rsync --server -e.L --temp-dir a -- . b"},
        {"scp -r -f -- a", COPY_DOWNLOAD, "scp -r -f -- a"},
        {"scp -f -t a", COPY_UPLOAD, "scp -f -t -- a"},
        {"scp -f -Sa b", COPY_REFUSED, "-Sa"},
        {"scp -f $a", COPY_REFUSED, "$a"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUFFER struct buffer out = {0};
        assert_int_equal(ssh_copy_read(cases[i].command, &out), cases[i].copy);
        assert_string_equal(buffer_text(&out), cases[i].out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_gets_the_same_verdict),
        cmocka_unit_test(malformed_rules_paths_and_refs_are_refused),
        cmocka_unit_test(requests_are_decoded_once),
        cmocka_unit_test(copy_commands_take_only_listed_options),
    };
    return cmocka_run_group_tests(tests, build_rules, free_rules);
}
