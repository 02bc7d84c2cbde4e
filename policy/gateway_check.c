#include "policy/gateway_check.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/exec/ssh/ssh_check.h"
#include "policy/exec/ssh/ssh_compiled.h"
#include "policy/exec/ssh/ssh_copy.h"
#include "policy/net/net_rules.h"
#include <string.h>

#define SSH_PORT 22

void gateway_ruling_free(struct gateway_ruling *ruling)
{
    buffer_free(&ruling->command);
    buffer_free(&ruling->value);
}

/* The alias counts too, since `Host github.com` often leads to ssh.github.com. */
static const struct rule *find_git_host(const struct ruleset *ruleset,
                                        const struct gateway_host *host, struct host *named)
{
    const struct git_rules *git = net_rules_git(ruleset->network);
    const struct rule *rule = git_rules_naming(git, &host->real.host, 0);
    struct error ignored;
    *named = host->real.host;
    if (rule || !host_parse(named, host->alias, strlen(host->alias), &ignored))
        return rule;
    return git_rules_naming(git, named, 0);
}

struct verdict gateway_check_host(const struct ruleset *ruleset, const struct gateway_host *host,
                                  bool as_jump)
{
    char alias[HOST_TEXT_SIZE];
    struct host named;
    if (net_denies(ruleset->network, &host->real))
        return net_check(ruleset->network, &host->real);
    struct verdict verdict = ssh_check_host(ruleset->ssh, host->real.host.text,
                                            ssh_host_canonical(host->alias, alias) ? alias : NULL);
    const struct rule *of_git = as_jump ? NULL : find_git_host(ruleset, host, &named);
    if (of_git && !verdict.pattern)
        verdict = verdict_of_rule(VERDICT_ALLOW, KIND_URL,
                                  git_rules_field(net_rules_git(ruleset->network), of_git), of_git,
                                  GRANT_NONE);
    verdict.kind = KIND_URL;
    return verdict;
}

static bool refuse_call(struct gateway_ruling *ruling, const char *rule, const char *reason,
                        const char *advice)
{
    ruling->verdict =
        (struct verdict){.kind = KIND_COMMAND, .rule = rule, .reason = reason, .advice = advice};
    return false;
}

/* With `denies_only`, another rule has allowed the command already. */
static bool check_remote_command(const struct ruleset *ruleset, const char *command,
                                 bool denies_only, struct gateway_ruling *ruling)
{
    struct ssh_rules rules = *ruleset->ssh;
    struct command_finding finding = {0};
    const struct command_context context = {ruleset->commands, &rules, "/", .input = INPUT_OTHER,
                                            .final = true};
    rules.allow_all |= denies_only;
    if (ssh_check_remote(&context, command, &finding))
        return true;
    ruling->verdict = finding.verdict;
    if (text_equal(finding.verdict.reason, SSH_UNLISTED_COMMAND) && !strpbrk(command, ";&|()*\n")) {
        ruling->verdict.grant = GRANT_SSH_COMMAND;
        buffer_add_text(&ruling->value, command);
    }
    return false;
}

/* Returns the path in `git-upload-pack 'PATH'` and the like, with its quotes, or NULL. */
static const char *after_git_service(const char *command, const char **service)
{
    static const char *const services[] = {"upload-pack ", "receive-pack ", "upload-archive "};
    if (!text_starts(command, "git-") && !text_starts(command, "git "))
        return NULL;
    command += strlen("git-");
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (text_starts(command, *service = services[i]))
            return command + strlen(*service);
    return NULL;
}

static bool check_git(const struct ruleset *ruleset, const char *service, const char *path,
                      struct gateway_ruling *ruling)
{
    size_t length = strlen(path);
    bool quoted = length > 1 && path[0] == '\'' && path[length - 1] == '\'';
    path += quoted;
    length -= quoted ? 2 : 0;
    if (!git_remote_set_path(&ruling->git.remote, path, length)) {
        ruling->verdict = git_refusal("the repository's path is not a plain one",
                                      "write it without `..`, quotes or options");
        return false;
    }
    ruling->git.pushes = text_starts(service, "receive");
    ruling->verdict = git_check(net_rules_git(ruleset->network), &ruling->git);
    if (!verdict_allows(&ruling->verdict)) {
        git_action_format(&ruling->git, &ruling->value);
        return false;
    }
    ruling->filter = ruling->git.pushes ? GATEWAY_GIT_PUSH : GATEWAY_UNFILTERED;
    buffer_printf(&ruling->command, "git-%s'%.*s'", service, (int)length, path);
    return check_remote_command(ruleset, buffer_text(&ruling->command), true, ruling);
}

/* Whether `holds` is true of a command that the remote shell would run, read without its quotes. */
static bool runs_such_command(const char *text, bool (*holds)(const struct shell_command *))
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    shell_script_read(&script, text);
    shell_script_unwrap(&script);
    for (size_t i = 0; i < script.count; i++)
        if (holds(&script.commands[i]))
            return true;
    return false;
}

static bool names_git_service(const char *text)
{
    return strstr(text, "upload-pack") || strstr(text, "receive-pack") ||
           strstr(text, "upload-archive");
}

static bool serves_git(const struct shell_command *command)
{
    for (size_t i = 0; i < command->count; i++)
        if (names_git_service(command->words[i].text))
            return true;
    return false;
}

static bool serves_lfs(const struct shell_command *command)
{
    return text_starts(path_base(command->words->text), "git-lfs-");
}

static bool copies_files(const struct shell_command *command)
{
    const char *name = path_base(command->words->text);
    return text_equal(name, "scp") || text_equal(name, "sftp") || text_equal(name, "rsync");
}

/* On a host that `git` names, no entry of the ssh rules may start git's services unfiltered. */
static bool check_beside_git(const struct gateway_call *call, struct gateway_ruling *ruling)
{
    const char *command = call->command ? call->command : "";
    if (runs_such_command(command, serves_lfs))
        return refuse_call(ruling, "git", "LFS over SSH can't be checked",
                           "set lfs.url to the repository's HTTPS address");
    if (names_git_service(command) || runs_such_command(command, serves_git))
        return refuse_call(ruling, "git", "git's services run only in the form that git sends",
                           "leave out --upload-pack and --receive-pack");
    return !git_decided(&ruling->verdict) ||
           refuse_call(ruling, "git", "the host is open for git alone",
                       "for other commands, add it to ssh.allowedHosts");
}

static bool check_transfer(const struct ruleset *ruleset, bool uploads,
                           struct gateway_ruling *ruling)
{
    if (ruleset->ssh->transfers < (uploads ? TRANSFERS_BOTH : TRANSFERS_DOWNLOAD))
        return refuse_call(ruling, "ssh.transfers",
                           uploads ? "ssh.transfers allows no upload"
                                   : "ssh.transfers allows no transfer",
                           uploads ? "set ssh.transfers to \"both\""
                                   : "set ssh.transfers to \"download\" or \"both\"");
    return check_remote_command(ruleset, buffer_text(&ruling->command), true, ruling);
}

static bool check_session(const struct ruleset *ruleset, const struct gateway_call *call,
                          struct gateway_ruling *ruling)
{
    if (call->subsystem) {
        if (!text_equal(call->command, "sftp"))
            return refuse_call(ruling, "ssh.mode", "the gateway serves no subsystem but sftp",
                               NULL);
        if (ruleset->ssh->transfers != TRANSFERS_BOTH)
            ruling->filter = GATEWAY_SFTP_READING;
        buffer_add_text(&ruling->command, "sftp");
        return check_transfer(ruleset, false, ruling);
    }
    if (!call->command)
        return ruleset->ssh->allow_shell ||
               refuse_call(ruling, "ssh.allowShell", "a login with no command needs ssh.allowShell",
                           "give the command as an argument of ssh, or set ssh.allowShell");
    enum ssh_copy copy = ssh_copy_read(call->command, &ruling->command);
    if (copy == COPY_REFUSED) {
        text_format(ruling->reason, sizeof ruling->reason, "a transfer can't have `%.100s`",
                    buffer_text(&ruling->command));
        return refuse_call(ruling, "ssh.transfers", ruling->reason, "leave that out");
    }
    if (copy)
        return check_transfer(ruleset, copy == COPY_UPLOAD, ruling);
    if (!ruleset->ssh->allow_all && runs_such_command(call->command, copies_files))
        return refuse_call(ruling, "ssh.transfers",
                           "scp, sftp and rsync run only in the form that their clients send",
                           "run the client in the sandbox, without --rsync-path");
    buffer_truncate(&ruling->command, 0);
    buffer_add_text(&ruling->command, call->command);
    return check_remote_command(ruleset, call->command, false, ruling);
}

static bool check_call(const struct ruleset *ruleset, const struct gateway_call *call,
                       struct gateway_ruling *ruling)
{
    const char *service, *path = NULL;
    ruling->verdict = gateway_check_host(ruleset, &call->host, false);
    if (!verdict_allows(&ruling->verdict)) {
        buffer_add_text(&ruling->value, call->host.real.host.text);
        return false;
    }
    /* Through a terminal, a pager or an editor gives a shell. */
    if (call->terminal && !ruleset->ssh->allow_shell)
        return refuse_call(ruling, "ssh.allowShell", "a terminal needs ssh.allowShell",
                           "give ssh a command and no -t, or set ssh.allowShell");
    ruling->git.remote.server.port = GIT_HTTPS_PORT;
    if (!find_git_host(ruleset, &call->host, &ruling->git.remote.server.host))
        return check_session(ruleset, call, ruling);
    if (call->command && !call->subsystem)
        path = after_git_service(call->command, &service);
    return path ? check_git(ruleset, service, path, ruling)
                : check_beside_git(call, ruling) && check_session(ruleset, call, ruling);
}

/* A remote terminal would edit the bytes that a filter has passed. */
bool gateway_check_call(const struct ruleset *ruleset, const struct gateway_call *call,
                        struct gateway_ruling *ruling)
{
    if (!check_call(ruleset, call, ruling))
        return false;
    if (call->terminal && ruling->filter)
        return refuse_call(ruling, "ssh.mode", "git and sftp can't have a terminal",
                           "leave out -t");
    return !ruling->command.failed || refuse_call(ruling, "ssh.mode", "out of memory", NULL);
}

/* Before scp or sftp has started, its direction is not known, and it is taken for a download. */
bool gateway_check_command(const void *ruleset, const char *host, const char *alias,
                           struct command_finding *finding)
{
    bool copies = text_equal(finding->remote, "sftp") || text_equal(finding->remote, "scp");
    const char *command = copies ? "sftp" : *finding->remote ? finding->remote : NULL;
    struct gateway_call call = {{alias, {.port = SSH_PORT}}, command, copies};
    struct gateway_ruling ruling = {0};
    struct error ignored;
    if (!host_parse(&call.host.real.host, host, strlen(host), &ignored))
        return finding_refuse(finding, "ssh.allowedHosts", "the host's name is not valid", NULL);
    bool allowed = gateway_check_call(ruleset, &call, &ruling);
    if (!allowed) {
        finding->verdict = ruling.verdict;
        if (ruling.verdict.reason == ruling.reason)
            finding->verdict.reason = "a transfer can't have that option or path";
        text_copy(finding->value, sizeof finding->value, buffer_text(&ruling.value));
    }
    gateway_ruling_free(&ruling);
    return allowed;
}
