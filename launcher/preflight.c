#include "launcher/preflight.h"

#include "launcher/npm_registry.h"
#include "policy/exec/command_check.h"
#include "policy/fs/fs_rules.h"
#include <unistd.h>

static bool check_command(const struct ruleset *ruleset, const char *script,
                          const char *const *words, int input, bool will_ask,
                          struct command_finding *finding)
{
    struct command_context command_context = {
        .commands = ruleset->commands,
        .ssh = ssh_rules_if_direct(ruleset->ssh),
        .cwd = ruleset->context.cwd,
        .home = ruleset->context.home,
        .final = !preflight_is_followed(ruleset),
        .user_agrees = will_ask,
    };
    /* A script can redirect any command's input, so that is left for the check at exec to see. */
    if (!script || command_context.final)
        command_context.input = isatty(input) ? INPUT_TERMINAL : INPUT_OTHER;
    return script ? command_check_script(&command_context, script, finding)
                  : command_check_words(&command_context, words, finding);
}

static void warn_of_unused_ssh_rules(const struct ruleset *ruleset, const struct sink *sink)
{
    const struct policy_ssh *ssh = &ruleset->policy->ssh;
    if (!ssh_rules_in_force(ruleset->ssh) &&
        (ssh->allowed_commands.count || ssh->denied_commands.count || ssh->inherit_deny.on))
        sink_warn(sink, "the ssh rules for commands have no effect without a list of hosts; set "
                        "ssh.allowedHosts, to [\"*\"] for every host");
    if (!policy_uses_gateway(ruleset->policy) && (ssh->transfers.text || ssh->allow_shell.set))
        sink_warn(sink, "ssh.transfers and ssh.allowShell have no effect unless ssh.mode is "
                        "\"gateway\"");
}

/* Returns whether a denied command will be put to the user when it is executed. */
static bool prepare_to_ask(const struct ruleset *ruleset, const struct sink *sink)
{
    if (!sink->asks)
        return false;
    const char *obstacle = preflight_why_not_ask();
    if (obstacle)
        sink_warn(sink, "--ask asks only about hosts, because %s", obstacle);
    else if (!preflight_is_followed(ruleset) && command_rules_deny_any(ruleset->commands))
        sink_warn(sink, "--ask doesn't ask about commands, because they are not checked at exec; "
                        "see command.runtimeExecPolicy");
    return !obstacle && preflight_is_followed(ruleset) && sink->has_user(sink->context);
}

bool preflight_check(const struct ruleset *ruleset, const char *script, const char *const *words,
                     int input, const struct sink *sink, struct error *error)
{
    AUTO_BUFFER struct buffer message = {0};
    struct command_finding finding;
    warn_of_unused_ssh_rules(ruleset, sink);
    npm_registry_warn_if_hidden(ruleset, sink);
    npm_registry_warn_of_tokens(ruleset, sink);
    if (fs_home_is_granted(ruleset->filesystem))
        sink_warn(sink, "the command may write your whole home folder, except keys, start-up files "
                        "and folders of programs; work in a project's folder, or grant less");
    if (check_command(ruleset, script, words, input, prepare_to_ask(ruleset, sink), &finding))
        return true;
    sink_record(sink, &(struct record){.layer = LAYER_EXEC,
                                       .verdict = finding.verdict,
                                       .subject = finding.subject,
                                       .value = finding.value,
                                       .action = "start"});
    command_explain(&finding, &message);
    return fail(error, "%s", message.failed ? "out of memory" : message.data);
}
