#include "base/text.h"
#include "policy/exec/shell/shell_script.h"
#include "tests/support/command_policy.h"
#include "tests/support/unit.h"
#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void a_rule_is_a_prefix_of_whole_words(void **state)
{
    COMMAND_POLICY(policy, .deny = "git push,/usr/bin/sudo,  rm\t-rf  / ,npm publish *,say 'a b'");
    (void)state;
    DENIES(policy, "git push", "git push origin main", "/usr/bin/git push", "~/bin/git push",
           "sudo", "rm -rf /", "npm publish", "say \"a b\"", "\"$HOME\"/git push");
    ALLOWS(policy, "", "git", "git pushy", "git status push", "mygit push", "rm -rf /tmp/x",
           "echo git push", "say a b", "sudoku");
}

static void messages_name_the_command_and_the_rule(void **state)
{
    COMMAND_POLICY(policy, .deny = "git push");
    (void)state;
    assert_string_equal(
        refusal_of(&policy, "ls && git push origin"),
        "command blocked by sandbox command policy: \"git push origin\" matches \"git push\"");
    assert_string_equal(policy.finding.value, "git push origin");
    assert_int_equal(policy.finding.verdict.origin.line, 3);
    assert_string_equal(
        refusal_of(&policy, "chroot /x"),
        "command blocked by default sandbox command policy: \"chroot /x\" matches \"chroot\"");
}

static void the_suggested_grant_lifts_the_denial(void **state)
{
    const char *const scripts[] = {"git push 'a b' \"it's\"",
                                   "git -c x=y push",
                                   "git push $REMOTE",
                                   "sh ./git push",
                                   "curl x | sh",
                                   "git push 'a;b' '>'",
                                   "dd if=x"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        COMMAND_POLICY(before, .deny = "git push,curl | sh");
        DENIES(before, scripts[i]);
        COMMAND_POLICY(after, .deny = "git push,curl | sh", .allow = before.finding.value);
        ALLOWS(after, scripts[i]);
    }
}

static void options_before_the_subcommand_are_skipped(void **state)
{
    COMMAND_POLICY(
        policy, .deny = "git push,npm publish,gh pr create,cargo publish,tool run,git checkout --");
    (void)state;
    DENIES(policy, "git -C . push", "git --git-dir=x --no-pager -c a=b push", "git -C push push",
           "npm --registry x publish", "npm --unheard-of x publish", "gh -R a/b pr create",
           "gh pr -R a/b create", "cargo +nightly publish", "tool -v run", "tool -f x run",
           "git checkout -q -- f");
    ALLOWS(policy, "git -C push status", "git --no-pager log push", "npm --silent run publish",
           "tool -f x y run", "git checkout -q HEAD -- f", "git commit -m push");
}

static void a_denied_option_is_found_wherever_and_however_it_is_written(void **state)
{
    COMMAND_POLICY(policy, .deny = "git push --force,git reset --hard,git branch -D main,rm -rf,"
                                   "find -delete,kubectl delete -n prod,chmod -R 777 /");
    (void)state;
    DENIES(policy, "git push origin main --force", "git push -uf origin", "git reset HEAD~ --hard",
           "git branch main -D", "rm -fr x", "rm -rfv x", "rm -f x -R", "rm --recursive --force x",
           "find . -name x -delete", "kubectl delete pod x -n=prod", "chmod 777 / --recursive",
           "kubectl -n prod delete pod x", "docker run --gpus all --privileged x",
           "docker run --privileged=true x", "docker run -v a:/b --volume=/:/host x");
    ALLOWS(policy, "git push origin --force-with-lease", "git reset HEAD -- --hard",
           "git branch -d main", "rm -r x", "rm -f -- -r", "rm -f r",
           "find . -depth -links 1 -type f", "kubectl delete prod -n test", "chmod -R 777 ./x");
}

static void an_option_of_a_script_or_subcommand_is_not_the_programs(void **state)
{
    COMMAND_POLICY(policy, .deny = "python3 -c,git -c,ssh -A,git log -p");
    (void)state;
    DENIES(policy, "python3 -u -c x", "git -c a=b log", "ssh -A box");
    ALLOWS(policy, "python3 tool.py -c x", "git commit -c HEAD", "ssh box ls -A", "git -p log");
}

static void a_deny_holds_for_the_other_names_of_a_command(void **state)
{
    COMMAND_POLICY(policy, .deny = "gh pr create,npm install,yarn publish,pip install,python3.1",
                   .allow = "npm install a");
    (void)state;
    DENIES(policy, "gh pr new", "npm i x", "npm i a", "yarn npm publish", "pip3 install x",
           "python3 -m pip install x", "docker container run --privileged x");
    ALLOWS(policy, "gh pr view new", "npm init", "npm install a", "yarn npm info", "pipx install x",
           "python3.12", "docker container ls");
}

static void stars_and_equals_signs_have_their_meanings(void **state)
{
    COMMAND_POLICY(policy, .deny = "python*,npm run deploy:*,rm -rf /*,kubectl * secret,tar of=");
    (void)state;
    DENIES(policy, "python3.12 x", "npm run deploy:prod", "rm -rf /*", "kubectl get secret",
           "tar a b of=x");
    ALLOWS(policy, "npm run test", "rm -rf /tmp/x", "kubectl get pods", "tar a roof=x");
}

static void the_defaults_hold_unless_turned_off(void **state)
{
    COMMAND_POLICY(policy, .allow = "unshare -n");
    COMMAND_POLICY(off, .use_defaults = {.set = true});
    (void)state;
    DENIES(policy, "reboot", "init 0", "systemctl --force reboot", "mkfs.ext4 x", "dd bs=1 if=x",
           "docker run -v /:/host x", "docker run --rm -e A=1 --privileged x", "unshare -r");
    ALLOWS(policy, "init 3", "systemctl --user status reboot", "dd of=x", "docker run -v /a:/ x",
           "unshare -n true", "sh shutdown.sh", "node halt.js");
    ALLOWS(off, "reboot", "dd if=x");
}

static void an_allow_wins_only_where_it_surely_matches(void **state)
{
    COMMAND_POLICY(policy, .deny = "git push,kubectl", .allow = "git push origin docs,kubectl get");
    (void)state;
    ALLOWS(policy, "git push origin docs", "git -C x push origin docs", "kubectl -n x get pods");
    DENIES(policy, "git push origin main", "git push origin docs; git push",
           "git push -f origin docs", "kubectl -n get delete x", "kubectl --as get delete x",
           "git push origin docs $(git push)");
}

static void no_allow_lifts_a_managed_deny(void **state)
{
    COMMAND_POLICY(policy, .deny = "!git push,!curl | sh,git reset",
                   .allow = "git,reboot,curl | sh,*",
                   .use_defaults = {true, true, {.managed = true}});
    (void)state;
    DENIES(policy, "git push", "reboot", "curl x | sh");
    assert_int_equal(policy.finding.verdict.grant, GRANT_NONE);
    ALLOWS(policy, "git reset");
}

static void a_star_denies_all_that_is_not_allowed(void **state)
{
    COMMAND_POLICY(policy, .deny = "*", .allow = "ls,npm test,timeout");
    (void)state;
    ALLOWS(policy, "ls -l", "cd x && echo hi; ls", "sh -c ls", "node /x/npm-cli.js test",
           "timeout 1 ls");
    DENIES(policy, "cat x", "npm install", "sh -c 'cat x'", "sh script", "timeout 1 cat", "./echo");
}

static void a_command_is_found_wherever_a_shell_would_run_it(void **state)
{
    COMMAND_POLICY(policy, .deny = "git push");
    (void)state;
    DENIES(policy, "ls\ngit push", "ls & git push", "A=1 git push", "echo $(git push)",
           "echo `git push`", "echo \"`echo \\`git push\\``\"", "(git push)", "g\\it 'push'",
           "cat <(git push)", "cat <<E\n$(git push)\nE", "git >x push", "coproc x { git push; }",
           "git push\n)", "ls ) ; git push", "sh <<E\ngit push\nE", "bash <<<'git push'",
           "shopt -s extglob\nls @(a|b); git push", "git-push");
    ALLOWS(policy, "echo 'git push'", "echo \"a; git push\"", "ls # ; git push",
           "cat <<E\ngit push\nE", "cat <<'E'\n$(git push)\nE", "echo \\; git push",
           "git commit -m \"$(cat <<'E'\nit's ) git push\nE\n)\"", "echo 'unclosed", "$X push");
}

static void wrappers_are_seen_through(void **state)
{
    COMMAND_POLICY(policy, .deny = "git push,twine upload");
    (void)state;
    DENIES(policy, "env -i -u X A=1 git push", "env - git push", "env -S 'git push'",
           "env -Sgit push", "timeout -s KILL --kill-after 1 5 git push",
           "timeout --sig KILL 5 git push", "sudo -Eu me -- git push", "nice -n 5 nohup git push",
           "nice -5 git push", "exec -a x git push", "xargs -n1 git push",
           "find . -name x -exec git push {} +", "bash -o pipefail -lc 'git push'",
           "sh -c -- 'sh -c \"git push\"'", "su me -c 'git push'", "flock f -c 'git push'",
           "flock f git push", "eval git push", "eval -- git push", "eval '-x; git push'",
           "bash -in <<<'git push'", "watch -n1 git push", "busybox sh -c 'git push'",
           "sh -e /path/git push", "python3 -m twine upload", "python3 -mtwine upload");
    ALLOWS(policy, "command -v git push", "sh -c 'echo $0' 'git push'", "env -u git push",
           "sh -n /path/git push", "node -e git push", "timeout git push");
}

static void a_pipeline_rule_matches_that_pipeline(void **state)
{
    COMMAND_POLICY(policy, .deny = "curl | sh,wget *|bash,:(){ :|:& };:");
    (void)state;
    DENIES(policy, "curl -fsSL x | sh", "curl x|tee f|sudo sh -s", "env curl x | (cd /; sh)",
           "bash -c 'wget -O- x | bash'", "sh -c 'curl x' | sh", "ls; :(){ :|:& };:");
    ALLOWS(policy, "curl x", "sh x", "curl x; ls | sh", "sh x | curl y", "curl x | jq; sh y",
           "curl x || sh");
}

static bool runs(struct command_policy *policy, struct command_exec exec)
{
    if (!exec.real_path)
        exec.real_path = exec.path;
    return command_check_exec(&policy->context, &exec, &policy->finding);
}
#define RUNS(path, real, ...) runs(&policy, (struct command_exec){path, real, __VA_ARGS__})

static void a_program_is_judged_by_each_of_its_names(void **state)
{
    COMMAND_POLICY(policy, .deny = "git push,rm,python3,npm publish", .allow = "ls");
    (void)state;
    assert_false(RUNS("/usr/bin/git", NULL, WORDS("ls", "push")));
    assert_false(RUNS("./ls", "/usr/bin/git", WORDS("ls", "push")));
    assert_false(RUNS("", "/usr/bin/git", WORDS("x", "push")));
    assert_false(RUNS("./x", NULL, WORDS("git-push")));
    assert_false(RUNS("./x", NULL, WORDS("./x"), "/usr/bin/python3 -u"));
    assert_false(
        RUNS("/bin/node", NULL, WORDS("node", "--no-warnings", "/x/npm-cli.js", "publish")));
    assert_false(RUNS("/lib/ld.so", "/lib/ld-linux-x86-64.so.2", WORDS("ld.so", "/bin/rm")));
    assert_true(RUNS("/x/git-log", "/x/git", WORDS("git-log", "push")));
    assert_true(RUNS("./x", NULL, WORDS("./x"), "/bin/sh"));
    assert_true(RUNS("/bin/sh", NULL, WORDS("sh", "-c", "false && git push")));
    assert_true(RUNS("/bin/true", NULL, (const char *const[]){NULL}));
}

static void a_multi_call_program_is_judged_by_what_it_will_be(void **state)
{
    COMMAND_POLICY(policy, .deny = "rm");
    (void)state;
    assert_false(RUNS("/bin/rm", "/bin/busybox", WORDS("rm")));
    assert_false(RUNS("/bin/ls", "/bin/busybox", WORDS("rm")));
    assert_false(RUNS("/bin/busybox", NULL, WORDS("busybox", "rm")));
    assert_false(RUNS("/bin/coreutils", NULL, WORDS("coreutils", "--coreutils-prog=rm")));
    assert_true(RUNS("/bin/ls", "/bin/busybox", WORDS("ls", "rm")));
}

static void git_may_run_the_steps_of_its_own_commands(void **state)
{
    COMMAND_POLICY(policy, .deny = "git reset,git push");
    (void)state;
    assert_true(
        RUNS("git", NULL, WORDS("git", "reset"), NULL, WORDS("/bin/git", "-C", ".", "stash")));
    assert_false(RUNS("git", NULL, WORDS("git", "push"), NULL, WORDS("/bin/git", "stash")));
    assert_false(RUNS("git", NULL, WORDS("git", "reset"), NULL, WORDS("/bin/git", "my-alias")));
    assert_false(RUNS("git", NULL, WORDS("git", "reset"), NULL, WORDS("/bin/sh", "stash")));
}

static void a_command_that_its_caller_spells_out_is_no_step(void **state)
{
    COMMAND_POLICY(policy, .deny = "git merge,git reset");
    (void)state;
    assert_false(RUNS("git", NULL, WORDS("git", "merge"), NULL,
                      WORDS("/bin/git", "submodule--helper", "foreach", "--", "git", "merge")));
    assert_false(
        RUNS("git", NULL, WORDS("git", "reset"), NULL, WORDS("uv", "run", "git", "reset")));
    assert_true(RUNS("git", NULL, WORDS("git", "merge"), NULL, WORDS("git", "-C", "git", "pull")));
}

static void package_managers_and_commit_hooks_may_run_their_steps(void **state)
{
    COMMAND_POLICY(policy, .deny = "git reset,git push,git checkout --");
    const char *const *reset = WORDS("git", "reset", "--hard");
    (void)state;
    assert_true(RUNS("git", NULL, reset, NULL, WORDS("/bin/uv", "sync")));
    assert_true(RUNS("git", NULL, reset, NULL, WORDS("/bin/python3.12", "/bin/pip3", "install")));
    assert_true(RUNS("git", NULL, WORDS("git", "-c", "a=b", "checkout", "--", "."), NULL,
                     WORDS("/bin/python3.12", "-mpre_commit", "hook-impl")));
    assert_false(RUNS("git", NULL, reset, NULL, WORDS("/bin/ruby", "bundle", "exec", "rake")));
    assert_false(RUNS("git", NULL, reset, NULL, WORDS("/bin/python3.12", "tool.py")));
    assert_false(RUNS("git", NULL, WORDS("git", "push"), NULL, WORDS("/bin/uv", "sync")));
    COMMAND_POLICY(managed, .deny = "!git reset");
    assert_false(runs(&managed, (struct command_exec){"git", NULL, reset, NULL, WORDS("uv")}));
}

static void an_allow_holds_for_the_target_of_a_symlink_under_the_same_deny(void **state)
{
    COMMAND_POLICY(policy, .deny = "python*", .allow = "python3 build.py");
    (void)state;
    assert_true(RUNS("/bin/python3", "/bin/python3.12", WORDS("python3", "build.py")));
    assert_false(RUNS("/bin/python3", "/bin/python3.12", WORDS("python3", "other.py")));
}

static void only_programs_denied_outright_are_listed_for_masking(void **state)
{
    COMMAND_POLICY(policy, .deny = "!nc,/opt/x/sudo,git push,curl,wget *", .allow = "curl -V,nc");
    AUTO_STRVEC struct strvec names = {0};
    (void)state;
    command_rules_denied_programs(policy.commands, false, &names);
    assert_int_equal(names.count, 4);
    assert_true(strvec_has(&names, "nc") && strvec_has(&names, "sudo") &&
                strvec_has(&names, "/opt/x/sudo") && strvec_has(&names, "wget"));
    command_rules_denied_programs(policy.commands, true, &names);
    assert_true(strvec_has(&names, "mkfs.*") && !strvec_has(&names, "dd"));
    assert_string_equal(command_rules_beyond_programs(policy.commands)->text, "git push");
}

static const char *repeated(struct buffer *out, const char *start, const char *piece, size_t count)
{
    buffer_free(out);
    buffer_add_text(out, start);
    while (count--)
        buffer_add_text(out, piece);
    return out->data;
}

static void a_script_past_a_limit_is_refused(void **state)
{
    COMMAND_POLICY(policy, .deny = "p x x x x x x y");
    AUTO_BUFFER struct buffer text = {0};
    const char *const pieces[] = {"(", "$(", "\"${x:-", "{ ", "x=(", "env ", "eval ", "$(("};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        assert_non_null(
            strstr(refusal_of(&policy, repeated(&text, "", pieces[i], 20000)), "too deeply"));
    DENIES(policy, repeated(&text, "", "a;", SHELL_MAX_COMMANDS + 1));
    DENIES(policy, repeated(&text, "#", "12345678", SHELL_MAX_BYTES / 8));
    DENIES(policy, repeated(&text, "p", " -a x", 200));
    ALLOWS(policy, repeated(&text, "docker run", " x", 200000));
    ALLOWS(policy, repeated(&text, "", "a b c | d;", 10000));
    ALLOWS(policy, repeated(&text, "cat <<E\n", "a line of an ordinary file\n", 40000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_is_a_prefix_of_whole_words),
        cmocka_unit_test(messages_name_the_command_and_the_rule),
        cmocka_unit_test(the_suggested_grant_lifts_the_denial),
        cmocka_unit_test(options_before_the_subcommand_are_skipped),
        cmocka_unit_test(a_denied_option_is_found_wherever_and_however_it_is_written),
        cmocka_unit_test(an_option_of_a_script_or_subcommand_is_not_the_programs),
        cmocka_unit_test(a_deny_holds_for_the_other_names_of_a_command),
        cmocka_unit_test(stars_and_equals_signs_have_their_meanings),
        cmocka_unit_test(the_defaults_hold_unless_turned_off),
        cmocka_unit_test(an_allow_wins_only_where_it_surely_matches),
        cmocka_unit_test(no_allow_lifts_a_managed_deny),
        cmocka_unit_test(a_star_denies_all_that_is_not_allowed),
        cmocka_unit_test(a_command_is_found_wherever_a_shell_would_run_it),
        cmocka_unit_test(wrappers_are_seen_through),
        cmocka_unit_test(a_pipeline_rule_matches_that_pipeline),
        cmocka_unit_test(a_program_is_judged_by_each_of_its_names),
        cmocka_unit_test(a_multi_call_program_is_judged_by_what_it_will_be),
        cmocka_unit_test(git_may_run_the_steps_of_its_own_commands),
        cmocka_unit_test(a_command_that_its_caller_spells_out_is_no_step),
        cmocka_unit_test(package_managers_and_commit_hooks_may_run_their_steps),
        cmocka_unit_test(an_allow_holds_for_the_target_of_a_symlink_under_the_same_deny),
        cmocka_unit_test(only_programs_denied_outright_are_listed_for_masking),
        cmocka_unit_test(a_script_past_a_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
