#include "policy/tools/lint_ssh.h"

#include "base/text.h"
#include "policy/core/field.h"
#include "policy/gateway_check.h"
#include "policy/load/rule_list.h"
#include "policy/net/net_rules.h"

struct ssh_lint {
    const struct ruleset *ruleset;
    struct rule_list *findings;
    struct arena *arena;
    bool failed;
};

static void note_entry(struct ssh_lint *lint, const char *field, const struct rule *entry,
                       const char *what)
{
    lint->failed |= !rule_list_note(lint->findings, lint->arena, entry->origin, "%s%s%.200s%s %s",
                                    field, entry->text ? " \"" : "", entry->text ? entry->text : "",
                                    entry->text ? "\"" : "", what);
}

static void lint_direct_mode(struct ssh_lint *lint)
{
    static const char *const fields[] = {"ssh.allowShell", "ssh.transfers", "ssh.allowSigning"};
    const struct policy *policy = lint->ruleset->policy;
    struct rule entry;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (field_entry(field_find(fields[i]), policy, 0, &entry))
            note_entry(lint, fields[i], &entry, "has no effect unless ssh.mode is \"gateway\"");
}

static void lint_gateway_mode(struct ssh_lint *lint)
{
    static const char *const copiers[] = {"sftp", "scp", "rsync"};
    const struct policy *policy = lint->ruleset->policy;
    const struct rule_list *commands = &policy->ssh.allowed_commands;
    const struct rule_list *sockets = &policy->network.allow_unix_sockets;
    for (size_t i = 0; i < commands->count; i++)
        for (size_t j = 0; j < COUNT_OF(copiers); j++)
            if (rule_words_lead(copiers[j], commands->items[i].text))
                note_entry(lint, "ssh.allowedCommands", &commands->items[i],
                           "is not how the gateway allows a transfer; set ssh.transfers instead");
    for (size_t i = 0; i < sockets->count; i++)
        if (text_equal(sockets->items[i].text, "$SSH_AUTH_SOCK"))
            note_entry(lint, "network.allowUnixSockets", &sockets->items[i],
                       "has no effect in gateway mode; to sign commits, set ssh.allowSigning");
    if (net_rules_mode(lint->ruleset->network) == NET_HOST)
        note_entry(lint, "network.mode", &policy->network.mode, "can't be used with the gateway");
}

/* git itself can change any ref, and run any command through an alias. */
static bool allows_all_of_git(const struct rule_list *commands)
{
    for (size_t i = 0; i < commands->count; i++)
        if (text_equal(commands->items[i].text, "git"))
            return true;
    return false;
}

/* Whether the ssh rules let the command do anything in the account that holds the repositories. */
static bool opens_account(const struct ruleset *ruleset, const struct endpoint *server)
{
    const struct policy_ssh *ssh = &ruleset->policy->ssh;
    const struct gateway_host host = {server->host.text, *server};
    return policy_uses_gateway(ruleset->policy) &&
           (ssh->allow_all_commands.on || ssh->allow_shell.on ||
            allows_all_of_git(&ssh->allowed_commands) || text_equal(ssh->transfers.text, "both")) &&
           gateway_check_host(ruleset, &host, true).outcome == VERDICT_ALLOW;
}

static void lint_git(struct ssh_lint *lint)
{
    const struct net_rules *network = lint->ruleset->network;
    const struct git_rules *git = net_rules_git(network);
    for (const struct git_entry *entry = git->entries; entry < git->entries + git->count; entry++) {
        const char *field = entry->ref ? GIT_PUSH : GIT_FETCH;
        if (net_denies(network, &entry->remote.server))
            note_entry(lint, field, entry->rule, "has no effect, as a deny of its host wins");
        else if (opens_account(lint->ruleset, &entry->remote.server))
            note_entry(lint, field, entry->rule,
                       "can be bypassed: ssh.allowedHosts opens its host for a shell, any command, "
                       "git itself or uploads");
        else if (text_equal(entry->ref, "refs/*") || text_equal(entry->ref, "refs/heads/*"))
            note_entry(lint, field, entry->rule, "lets every branch be overwritten; name a prefix");
    }
}

bool lint_ssh(const struct ruleset *ruleset, struct rule_list *findings, struct arena *arena)
{
    struct ssh_lint lint = {ruleset, findings, arena};
    if (policy_uses_gateway(ruleset->policy))
        lint_gateway_mode(&lint);
    else
        lint_direct_mode(&lint);
    lint_git(&lint);
    return !lint.failed;
}
