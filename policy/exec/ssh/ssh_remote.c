/* Checks the string that ssh passes to the remote shell. Nothing checks it again on the remote
 * host, so an allow list refuses anything that it can't fully analyze. */
#include "policy/exec/ssh/ssh_check.h"

#include "base/path.h"
#include "policy/exec/shell/wrappers.h"
#include "policy/exec/ssh/ssh_compiled.h"

static const struct {
    enum shell_trait trait;
    const char *reason;
} unjudged[] = {
    {SHELL_MALFORMED, "allowedCommands can't judge a command that is not valid shell"},
    {SHELL_SUBSTITUTES, "allowedCommands can't judge a substitution"},
    {SHELL_WRITES, "allowedCommands can't judge a redirection that writes"},
    {SHELL_ASSIGNS, "allowedCommands can't judge an assignment"},
    {SHELL_READS_COMMANDS,
     "allowedCommands can't judge commands that come from standard input or a variable"},
    {SHELL_OBSCURE, "allowedCommands can't judge shell syntax beyond lists and pipelines"},
};

struct remote {
    const struct ssh_rules *rules;
    const char *text;
    struct shell_script script;
    struct command_finding *finding;
};

bool ssh_refuse_unjudged(struct command_finding *finding, const char *reason)
{
    return finding_refuse(finding, "ssh.allowedCommands", reason,
                          "run plain commands that ssh.allowedCommands lists, or set "
                          "ssh.allowAllCommands");
}

static bool deny_remote_command(struct remote *remote, const struct command_pattern *pattern,
                                bool inherited)
{
    struct verdict *verdict = &remote->finding->verdict;
    finding_deny(remote->finding, pattern, GRANT_NONE);
    if (!verdict->advice)
        verdict->advice = inherited ? "turn ssh.inheritDeny off, or remove the inherited entry"
                                    : "remove the entry from ssh.deniedCommands";
    return false;
}

static bool check_denies(struct remote *remote, const struct pattern_list *denies, bool inherited)
{
    struct shell_script *script = &remote->script;
    enum match_mode mode = remote->rules->allow_all ? MATCH_DENY : MATCH_DENY_UNKNOWN;
    struct command_views views;
    for (size_t i = 0; i < script->count; i++) {
        views_of_command(&views, &script->arena, &script->commands[i]);
        if (views.failed)
            script->traits |= SHELL_TOO_LARGE;
        for (size_t j = 0; j < views.count; j++) {
            const struct command_pattern *pattern = patterns_find(denies, &views.items[j], mode);
            if (pattern)
                return deny_remote_command(remote, pattern, inherited);
        }
    }
    for (size_t i = 0; i < denies->count; i++) {
        const struct command_pattern *pattern = &denies->items[i];
        bool denies_all = pattern->everything && pattern->rule.origin.managed;
        if (denies_all || pattern_find_in_script(pattern, script, remote->text) != SHELL_NO_PARENT)
            return deny_remote_command(remote, pattern, inherited);
    }
    return true;
}

/* Returns the largest number of words that any allow entry matches. An interpreter is not allowed
 * by its script's name. */
static size_t allowed_reach(struct remote *remote, const struct shell_command *command)
{
    const struct pattern_list *allows = &remote->rules->allowed_commands;
    struct command_views views;
    size_t most = 0;
    views_of_command(&views, &remote->script.arena, command);
    for (size_t i = 0; i < views.count && !views.items[i].offset; i++) {
        for (size_t j = 0; j < allows->count; j++) {
            size_t reach = allows->items[j].stage_count == 1
                               ? stage_match(allows->items[j].stages, &views.items[i], MATCH_ALLOW)
                               : 0;
            most = reach > most ? reach : most;
        }
    }
    return most;
}

/* `sudo systemctl status` as an entry allows the systemctl in it too; `sudo` alone doesn't. */
static size_t inherited_reach(const struct shell_script *script, size_t index, const size_t *reach)
{
    const struct shell_command *command = &script->commands[index];
    if (command->parent == SHELL_NO_PARENT || reach[command->parent] <= command->parent_words)
        return 0;
    const struct shell_command *parent = &script->commands[command->parent];
    bool same_words = command->parent_words < parent->count &&
                      parent->words[command->parent_words].text == command->words->text;
    return same_words ? reach[command->parent] - command->parent_words : 0;
}

static bool check_allows(struct remote *remote)
{
    const struct shell_script *script = &remote->script;
    for (size_t i = 0; i < COUNT_OF(unjudged); i++)
        if (script->traits & unjudged[i].trait)
            return ssh_refuse_unjudged(remote->finding, unjudged[i].reason);
    AUTO_FREE size_t *reach = calloc(script->count + 1, sizeof *reach);
    bool allowed = reach != NULL;
    for (size_t i = 0; allowed && i < script->count; i++) {
        size_t own = allowed_reach(remote, &script->commands[i]);
        size_t inherited = inherited_reach(script, i, reach);
        reach[i] = own > inherited ? own : inherited;
        allowed = reach[i] > 0;
    }
    return allowed || finding_refuse(remote->finding, "ssh.allowedCommands", SSH_UNLISTED_COMMAND,
                                     "add each remote command to ssh.allowedCommands");
}

/* Detects `ssh box bash <<END` and the like, which amount to a session with no command. */
static bool starts_shell_on_input(const struct shell_script *script)
{
    for (size_t i = 0; i < script->count; i++) {
        const struct shell_command *command = &script->commands[i];
        struct run_target target =
            wrapper_target(path_base(command->words->text), command->words, command->count);
        if (!command->fed && target.kind == RUNS_INPUT &&
            target.flags & (WRAPPER_SHELL | WRAPPER_FALLS_TO_SHELL))
            return true;
    }
    return false;
}

static bool check_remote_script(struct remote *remote, const struct pattern_list *inherited,
                                enum command_input input)
{
    const struct ssh_rules *rules = remote->rules;
    if (!check_denies(remote, &rules->denied_commands, false) ||
        !check_denies(remote, inherited, true))
        return false;
    bool only_listed = !rules->allow_all || patterns_everything(&rules->denied_commands) ||
                       patterns_everything(inherited);
    bool denies_some = rules->denied_commands.count || inherited->count;
    if (remote->script.traits & SHELL_TOO_LARGE && (only_listed || denies_some))
        return finding_refuse(remote->finding, "ssh.deniedCommands",
                              "the command is too long or too deeply nested to be checked",
                              "send it as several commands");
    if (only_listed)
        return check_allows(remote);
    return !denies_some || input != INPUT_OTHER || !starts_shell_on_input(&remote->script) ||
           finding_refuse(remote->finding, "ssh.deniedCommands",
                          "commands are restricted, so a shell can't take them from standard input",
                          "give the commands as an argument of ssh");
}

bool ssh_check_remote(const struct command_context *context, const char *text,
                      struct command_finding *finding)
{
    static const struct pattern_list none;
    struct remote remote = {context->ssh, text, .finding = finding};
    shell_script_read(&remote.script, text);
    shell_script_unwrap(&remote.script);
    bool allowed = check_remote_script(
        &remote, context->ssh->inherit_deny ? &context->commands->deny : &none, context->input);
    shell_script_free(&remote.script);
    return allowed;
}
