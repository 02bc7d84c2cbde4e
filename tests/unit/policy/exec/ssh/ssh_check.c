#include "base/text.h"
#include "policy/exec/ssh/ssh_request.h"
#include "tests/support/command_policy.h"
#include "tests/support/unit.h"
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void nothing_is_judged_until_a_list_of_hosts_is_set(void **state)
{
    COMMAND_POLICY(policy, .allow_remote = "ls", .deny_remote = "rm");
    (void)state;
    ALLOWS(policy, "ssh box rm x");
    assert_int_equal(ssh_check_tunnel(policy.ssh, "box").outcome, VERDICT_ALLOW);
    assert_int_equal(ssh_check_tunnel(NULL, "box").outcome, VERDICT_ALLOW);
}

static void managed_denies_hold_alone_for_a_user_with_no_ssh_rules(void **state)
{
    COMMAND_POLICY(hosts, .deny_hosts = "!prod");
    COMMAND_POLICY(commands, .deny_remote = "!rm");
    (void)state;
    ALLOWS(hosts, "ssh box anything");
    DENIES(hosts, "ssh prod ls");
    ALLOWS(commands, "ssh box ls");
    DENIES(commands, "ssh box rm x");
}

static void a_denied_host_wins_in_any_spelling(void **state)
{
    COMMAND_POLICY(policy, .allow_hosts = "*.Test.,198.51.100.*,2001:DB8::0:1,*.bücher.example",
                   .deny_hosts = "prod-*,198.51.100.7", .allow_all = true);
    (void)state;
    ALLOWS(policy, "ssh a.b.test", "ssh me@A.TEST.", "ssh ssh://me@a.test:2222/",
           "ssh 198.51.100.8", "ssh 2001:db8::1", "ssh ssh://[2001:db8::1]:22",
           "ssh a.xn--bcher-kva.example");
    DENIES(policy, "ssh test", "ssh PROD-1.test.", "ssh a.test@prod-1.test", "ssh 198.51.100.07",
           "ssh ::ffff:198.51.100.7", "ssh a.test.example");
    assert_string_equal(refusal_of(&policy, "ssh box ls"),
                        "SSH command blocked: host not in allowedHosts (host: box, command: ls)");
    assert_string_equal(refusal_of(&policy, "ssh prod-1"),
                        "SSH blocked: host matches deniedHosts \"prod-*\" (host: prod-1)");
    assert_int_equal(ssh_check_tunnel(policy.ssh, "a.test").outcome, VERDICT_ALLOW);
    assert_string_equal(ssh_check_tunnel(policy.ssh, "prod-1.test").rule, "ssh.deniedHosts");
    assert_non_null(strstr(ssh_check_tunnel(policy.ssh, "box").advice, "ssh.allowedHosts"));
}

static void options_are_read_as_openssh_reads_them(void **state)
{
    COMMAND_POLICY(policy, .allow_hosts = "box", .allow_remote = "ls");
    (void)state;
    ALLOWS(policy, "ssh -qp 22 box ls", "ssh -p22 -i bad box -l bad ls -L", "ssh -- box ls",
           "ssh box -- ls", "ssh box ls >/dev/null", "ssh -V", "ssh --help", "ssh -G bad",
           "ssh -Q cipher", "ssh -O check box", "ssh -P tag box ls",
           "ssh -oHostName=box -oHostName=bad x ls");
    DENIES(policy, "ssh -l box bad ls", "ssh -o HostName=bad box ls",
           "ssh box -o 'hostname bad' ls", "ssh -o '\"HostName\" bad' box ls",
           "ssh -o '=HostName bad' box ls", "ssh -J bad box ls", "ssh -J me@bad:22,box box ls",
           "ssh -oProxyJump=box,ssh://bad box ls", "ssh -- box -l x ls",
           "ssh -o RemoteCommand='touch x' box", "ssh -o RemoteCommand='touch x' box ''",
           "ssh -l ';touch x' -o RemoteCommand='ls %r' box", "ssh -P box box ls",
           "timeout 5 /usr/bin/ssh bad ls");
}

static void an_allow_list_judges_every_remote_command(void **state)
{
    COMMAND_POLICY(policy, .allow_hosts = "box", .deny_remote = "git push",
                   .allow_remote = "ls,grep,git,sudo systemctl status,sh,find,xargs,env,python3");
    (void)state;
    ALLOWS(policy, "ssh box 'ls -l | grep \"a;b\" && ls *.c $HOME ~'",
           "ssh box 'ls 2>&1 >/dev/null <f'", "ssh box sudo systemctl status x",
           "ssh box \"sh -c 'ls; ls'\"", "ssh box LC_ALL=C ls", "ssh box \"git-upload-pack '/r'\"",
           "ssh box 'find . -exec ls {} +'", "ssh box 'git add *.c'");
    DENIES(policy, "ssh box 'ls; touch x'", "ssh box ls \\; touch x", "ssh box 'ls\ntouch x'",
           "ssh box 'ls $(ls)'", "ssh box 'ls `ls`'", "ssh box 'ls <(ls)'", "ssh box 'ls > x'",
           "ssh box 'ls >&x'", "ssh box 'ls <>x'", "ssh box '>x'", "ssh box 'ls </dev/tcp/a/1'",
           "ssh box PATH=. ls", "ssh box env LD_PRELOAD=x ls", "ssh box '$X/ls'",
           "ssh box 'ls ${x:=y}'", "ssh box 'git $X'", "ssh box 'git {push,}'", "ssh box 'git p*'",
           "ssh box 'ls | xargs git'", "ssh box 'ls | sh'", "ssh box sh", "ssh box sh -s",
           "ssh box python3 -", "ssh box sh /dev/stdin", "ssh box 'sh -c \"$X\"'",
           "ssh box sh -c touch", "ssh box 'find . -exec touch x \\;'", "ssh box sudo ls",
           "ssh box perl -Mx ls", "ssh box \"ls '\"", "ssh box 'ls *(e:x:)'",
           "ssh box 'ls &>/dev/null touch x'", "ssh box 'ls() { ls; }'");
}

static void an_allow_list_refuses_port_forwarding(void **state)
{
    COMMAND_POLICY(listed, .allow_hosts = "box,inner", .allow_remote = "ls");
    COMMAND_POLICY(open, .allow_hosts = "box,inner", .allow_all = true);
    const char *const forwards[] = {"ssh -L 1:a:2 box ls",
                                    "ssh -NR 1:a:2 box",
                                    "ssh box -D1080 ls",
                                    "ssh -w any box ls",
                                    "ssh -o 'LocalForward 1 a:2' box ls",
                                    "ssh -W inner:5432 box",
                                    "ssh -O forward -L 1:a:2 box",
                                    NULL};
    (void)state;
    expect_scripts(&listed, false, forwards);
    expect_scripts(&open, true, forwards);
    ALLOWS(listed, "ssh -W '[inner]:22' box", "ssh -oClearAllForwardings=yes -L 1:a:2 box ls");
    DENIES(open, "ssh -W bad:22 box");
}

static void a_deny_list_judges_what_it_can_see(void **state)
{
    COMMAND_POLICY(policy, .deny = "git push", .allow = "git push", .deny_hosts = "bad",
                   .deny_remote = "rm -rf,curl | sh", .allow_all = true, .inherit_deny = true);
    (void)state;
    ALLOWS(policy, "ssh box 'echo $(date) > x'", "ssh box rm x");
    DENIES(policy, "ssh box 'echo $(sudo rm -rf x)'", "ssh box git push", "ssh box reboot",
           "ssh box 'curl x | sh'");
}

static void a_session_with_no_command_needs_a_terminal_if_commands_are_restricted(void **state)
{
    COMMAND_POLICY(listed, .allow_hosts = "box", .allow_remote = "ls");
    COMMAND_POLICY(open, .allow_hosts = "box", .allow_all = true);
    (void)state;
    listed.context.input = INPUT_TERMINAL;
    ALLOWS(listed, "ssh box", "echo x | ssh box ls");
    DENIES(listed, "echo touch x | ssh box", "ssh -tt box <script", "{ ssh box; } <<E\ntouch x\nE");
    ALLOWS(open, "echo touch x | ssh box");
}

static void a_deny_list_refuses_a_shell_on_standard_input_but_not_a_tunnel(void **state)
{
    COMMAND_POLICY(policy, .allow_hosts = "box", .deny_remote = "rm", .allow_all = true);
    COMMAND_POLICY(open, .allow_hosts = "box", .allow_all = true);
    const char *const fed[] = {"ssh box bash <<E\nrm x\nE", "ssh box 'cd x && sudo sh -s' <script",
                               "echo rm x | ssh box sudo -i", NULL};
    (void)state;
    expect_scripts(&policy, false, fed);
    expect_scripts(&open, true, fed);
    ALLOWS(policy, "ssh box bash script <data", "ssh box 'cat script | sh' <data",
           "ssh -fN -L 1:a:2 box </dev/null");
    policy.context.input = INPUT_TERMINAL;
    ALLOWS(policy, "ssh -t box bash -l");
}

static void what_is_unknown_is_left_to_the_check_at_exec_if_there_is_one(void **state)
{
    COMMAND_POLICY(policy, .allow_hosts = "box", .allow_remote = "ls");
    const char *const unknown[] = {"ssh $HOST ls",          "ssh box $COMMAND",
                                   "ssh -F missing box ls", "ssh -F /dev/stdin box ls",
                                   "ssh -Z box ls",         NULL};
    (void)state;
    expect_scripts(&policy, true, unknown);
    DENIES(policy, "ssh bad $COMMAND");
    policy.context.final = true;
    expect_scripts(&policy, false, unknown);
    ALLOWS(policy, "ssh -F /dev/null box ls", "ssh -F none box ls");
}

static void copies_are_judged_by_what_they_ask_for(void **state)
{
    COMMAND_POLICY(policy, .allow_hosts = "box", .allow_remote = "sftp");
    (void)state;
    ALLOWS(policy, "scp -P 22 f me@box:x", "scp ./a:b c", "sftp -b f box", "scp scp://box:22/x .");
    DENIES(policy, "scp f bad:", "scp -O f box:", "scp -J bad f box:", "sftp sftp://bad/x",
           "scp -oHostName=bad box:f .", "scp f '[2001:db8::1]:x'");
}

static void every_way_through_the_configuration_must_be_allowed(void **state)
{
    COMMAND_POLICY(policy, .allow_hosts = "*.test", .deny_hosts = "old,bad.test",
                   .allow_remote = "ls");
    (void)state;
    write_text("config",
               "Host good old\n HostName box.test\nHost far\n HostName box.test\n ProxyJump hop\n"
               "Host hop\n HostName bad.test\nHost loop.test\n ProxyJump loop.test\n"
               "Match originalhost maybe exec \"touch ran\"\n HostName bad.test\n"
               "Match originalhost either exec \"touch ran\"\n HostName a.test\n"
               "Host maybe either\n HostName box.test\n"
               "Host short bad\n CanonicalizeHostname yes\n CanonicalDomains example test\n");
    policy.context.final = true;
    ALLOWS(policy, "ssh -F config good ls", "ssh -F config either ls", "ssh -F config short ls");
    DENIES(policy, "ssh -F config old ls", "ssh -F config far ls", "ssh -F config maybe ls",
           "ssh -F config loop.test ls", "ssh -F config bad ls");
    assert_int_equal(access("ran", F_OK), -1);
}

static void a_configuration_past_a_limit_is_refused(void **state)
{
    COMMAND_POLICY(policy, .allow_hosts = "box", .allow_all = true);
    AUTO_BUFFER struct buffer text = {0};
    (void)state;
    policy.context.final = true;
    buffer_printf(&text, "Include %s/loop %s/loop\n", policy.context.cwd, policy.context.cwd);
    write_text("loop", text.data);
    buffer_free(&text);
    for (int i = 0; i < 40; i++)
        buffer_add_text(&text, "Match exec true\n Port 22\n");
    write_text("guesses", text.data);
    assert_int_equal(mkfifo("pipe", 0600), 0);
    DENIES(policy, "ssh -F loop box ls", "ssh -F guesses box ls", "ssh -F pipe box ls");
}

static const char *const config_lines[] = {
    "Host a",
    "Host * !b",
    "Host A ?.test",
    "host=\"b\" c # a",
    "Match host x.test,b",
    "Match all",
    "Match !host *.test user me",
    "Match originalhost A,c",
    "Match final host y.test",
    "Match final",
    "Match user you,!me",
    "Match canonical all",
    "HostName x.test",
    "  hostname = Y.Test\r",
    "HostName '%h.test' # x",
    "\"HostName\" z",
    "#HostName no",
    "User me",
    "User\tyou",
    "Port 7",
    "ProxyJump j",
    "ProxyJump none",
    "ProxyCommand x",
    "RemoteCommand echo %h %n %r # x",
    "RemoteCommand none",
    "Include one",
    "Include t?o missing",
    "Include ~/.ssh/[ot]*",
    "",
};
static const char *const config_arguments[] = {
    "a",      "A",      "b", "me@c", "ssh://you@a:9", "-l you b", "b -p 8", "-oHostName=b a",
    "-J k a", "x.test",
};

static void write_random_config(uint64_t *seed, const char *path, unsigned lines, bool includes)
{
    AUTO_BUFFER struct buffer text = {0};
    while (lines--) {
        const char *line = PICK(seed, config_lines);
        buffer_printf(&text, "%s\n", includes || !text_starts(line, "Include") ? line : "");
    }
    write_text(path, text.data);
}

static void describe_outcome(const char *home, const char *command, struct buffer *out)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    AUTO_SSH_REQUEST struct ssh_request request = {.config = {home, home}};
    shell_script_read(&script, command);
    ssh_request_read(&request, script.commands->words, script.commands->count, false);
    ssh_request_load(&request, home);
    struct ssh_outcome outcome = {request.alias, "tester"};
    ssh_config_apply(&request.config, &outcome);
    ssh_expand(&outcome, "user %r\nhostname %h\nport %p\n", out);
    if (ssh_setting(&outcome, SSH_REMOTE_COMMAND)) {
        buffer_add_text(out, "remotecommand ");
        ssh_expand(&outcome, ssh_setting(&outcome, SSH_REMOTE_COMMAND), out);
        buffer_add_char(out, '\n');
    }
    if (ssh_setting(&outcome, SSH_PROXY_JUMP))
        buffer_printf(out, "proxyjump %s\n", ssh_setting(&outcome, SSH_PROXY_JUMP));
}

static void the_configuration_is_read_as_openssh_reads_it(void **state)
{
    char home[PATH_MAX], command[128];
    uint64_t seed = 3;
    (void)state;
    assert_true(getcwd(home, sizeof home) && mkdir(".ssh", 0700) == 0);
    for (int i = 0; i < 150; i++) {
        AUTO_BUFFER struct buffer script = {0};
        AUTO_BUFFER struct buffer theirs = {0};
        AUTO_BUFFER struct buffer ours = {0};
        write_random_config(&seed, "config", 12, true);
        write_random_config(&seed, ".ssh/one", 3, false);
        write_random_config(&seed, ".ssh/two", 3, false);
        text_format(command, sizeof command, "ssh -GT -F config %s", PICK(&seed, config_arguments));
        buffer_printf(&script,
                      "HOME=$PWD %s | grep -E '^(user|hostname|port|remotecommand|proxyjump) '",
                      command);
        run_in_shell("sh", script.data, &theirs);
        describe_outcome(home, command, &ours);
        if (text_equal(buffer_text(&theirs), ours.data))
            continue;
        run_in_shell("sh", "tail -n 20 config .ssh/*", &theirs);
        fail_msg("%s\nwe say:\n%sssh says:\n%s", command, ours.data, theirs.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_judged_until_a_list_of_hosts_is_set),
        cmocka_unit_test(managed_denies_hold_alone_for_a_user_with_no_ssh_rules),
        cmocka_unit_test(a_denied_host_wins_in_any_spelling),
        cmocka_unit_test(options_are_read_as_openssh_reads_them),
        cmocka_unit_test(an_allow_list_judges_every_remote_command),
        cmocka_unit_test(an_allow_list_refuses_port_forwarding),
        cmocka_unit_test(a_deny_list_judges_what_it_can_see),
        cmocka_unit_test(a_session_with_no_command_needs_a_terminal_if_commands_are_restricted),
        cmocka_unit_test(a_deny_list_refuses_a_shell_on_standard_input_but_not_a_tunnel),
        cmocka_unit_test(what_is_unknown_is_left_to_the_check_at_exec_if_there_is_one),
        cmocka_unit_test(copies_are_judged_by_what_they_ask_for),
        cmocka_unit_test(every_way_through_the_configuration_must_be_allowed),
        cmocka_unit_test(a_configuration_past_a_limit_is_refused),
        cmocka_unit_test(the_configuration_is_read_as_openssh_reads_it),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, NULL);
}
