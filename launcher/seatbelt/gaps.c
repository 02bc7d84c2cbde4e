#include "launcher/seatbelt/gaps.h"

#include "base/path.h"
#include "base/text.h"
#include "launcher/history/plan.h"
#include "policy/exec/command_rules.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/fs/fs_rules.h"
#include "policy/net/domain_set.h"
#include "policy/net/termination.h"
#include <string.h>

#define NO_EXEMPTION                                                                               \
    "on macOS the protected names hold in folders that the run makes too, so git can make a "      \
    "repository only in $TMPDIR or in a folder that filesystem.exceptWrite lists"

static bool masks_files(const struct policy *policy)
{
    for (size_t i = 0; i < policy->secrets.count; i++)
        if (policy->secrets.items[i].mask_files.count)
            return true;
    return false;
}

static bool is_loopback(const char *text)
{
    struct domain_pattern pattern;
    struct error ignored;
    return domain_pattern_parse(&pattern, text, &ignored) && host_is_loopback(&pattern.host);
}

/* Whether a rule on requests, git or packages, or a secret, needs the proxy to read what goes to
 * localhost. */
static bool inspects_loopback(const struct ruleset *ruleset)
{
    const struct policy_secrets *secrets = &ruleset->policy->secrets;
    AUTO_STRVEC struct strvec hosts = {0};
    termination_list_hosts(ruleset->network, NULL, &hosts);
    for (size_t i = 0; i < secrets->count; i++)
        for (size_t j = 0; j < secrets->items[i].hosts.count; j++)
            strvec_add(&hosts, secrets->items[i].hosts.items[j].text);
    bool found = hosts.failed;
    for (size_t i = 0; i < hosts.count; i++)
        found |= is_loopback(hosts.items[i]);
    return found;
}

static bool hides_keychain(const struct ruleset *ruleset)
{
    FS_EACH (grant, ruleset->filesystem, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (text_equal(grant->field, "macos.allowKeychain")) {
            char login[PATH_MAX];
            return path_join(login, grant->base, "login.keychain-db") &&
                   fs_denial(ruleset->filesystem, FS_READ, login, NULL);
        }
    return false;
}

static bool report_fields(const struct ruleset *ruleset, const struct sink *sink,
                          struct error *error)
{
    const struct policy *policy = ruleset->policy;
    const char *level = policy->audit.level.text;
    const struct {
        bool applies;
        const char *text;
    } gaps[] = {
        {policy->limits.memory.value, "limits.memory is not enforced: macOS has no such limit"},
        {policy->limits.processes.value,
         "limits.processes is not enforced: macOS would count all your processes"},
        {policy->limits.tmp_size.value,
         "limits.tmpSize is not enforced: on macOS the temporary folder is an ordinary one"},
        {text_equal(policy->network.mode.text, "transparent"),
         "network.mode can't be \"transparent\" on macOS: only clients that obey the proxy "
         "variables get out"},
        {policy->allow_nested_sandboxes.on,
         "allowNestedSandboxes has no effect: macOS lets no sandbox start inside another, so "
         "switch the command's own off"},
        {masks_files(policy), "on macOS the files of maskFiles are hidden, not masked"},
        {inspects_loopback(ruleset),
         "secrets and rules on requests, git and packages are not enforced for localhost: on macOS "
         "the command connects to it directly"},
        {policy->filesystem.allow_git_config_keys.count && !policy->filesystem.allow_git_config.on,
         "filesystem.allowGitConfigKeys has no effect: macOS can't check a file's keys, so git's "
         "config is writable only under allowGitConfig"},
        {hides_keychain(ruleset), "macos.allowKeychain is set, but a deny hides "
                                  "~/Library/Keychains; to use your logins, list "
                                  "that folder in filesystem.exceptRead"},
        {text_equal(level, "all"), "audit.level is \"all\", but macOS doesn't report the files "
                                   "and programs that it allows"},
        {text_equal(level, "denied") && !sink->watch_reads,
         "on macOS, denied files and programs reach the audit log only with -m"},
    };
    for (size_t i = 0; i < COUNT_OF(gaps); i++)
        if (gaps[i].applies && !sink_fallback(sink, error, "%s", gaps[i].text))
            return false;
    return true;
}

static bool report_commands(const struct ruleset *ruleset, const struct sink *sink,
                            struct error *error)
{
    const struct rule *rule = command_rules_beyond_programs(ruleset->commands);
    enum command_reach reach = command_rules_reach(ruleset->commands);
    if (policy_uses_gateway(ruleset->policy))
        return fail(error, "the SSH gateway needs Linux; on macOS, set ssh.mode to \"direct\"");
    if (reach == REACH_DESCENDANTS_OR_FAIL)
        return fail(error,
                    "command.runtimeExecPolicy is \"argv\", but macOS can't check a program's "
                    "arguments; remove the setting to deny whole programs instead");
    if (reach == REACH_START)
        return true;
    return (!rule ||
            sink_fallback(sink, error,
                          "rules such as \"%s\" are checked only before the start, because "
                          "macOS can't check a program's arguments",
                          rule->text)) &&
           (!ssh_rules_in_force(ruleset->ssh) ||
            sink_fallback(sink, error,
                          "ssh commands are checked only before the start, because macOS can't "
                          "check a program's arguments"));
}

static bool is_deep(const struct fs_glob *glob)
{
    for (size_t i = 0; i < glob->count; i++)
        if (glob_part_is_deep(glob->parts[i]))
            return true;
    return false;
}

/* A read deny that starts with `**` applies in every writable folder, and so has no gap. */
static bool report_moves(const struct fs_rules *rules, const struct sink *sink, struct error *error)
{
    FS_EACH (deny, rules, FS_DENY_READ, FS_DENY_WRITE) {
        if (deny->flags & FS_IMPLIED || !is_deep(&deny->glob) ||
            (deny->effect == FS_DENY_READ && text_starts(deny->source.text, "**")) ||
            !fs_reaches_into(rules, FS_ALLOW_WRITE, deny->base))
            continue;
        return sink_fallback(sink, error,
                             "on macOS a rule such as %s \"%s\" doesn't follow a subfolder that is "
                             "moved out of its reach; name the paths that matter as well",
                             deny->field, deny->source.text);
    }
    return true;
}

static bool makes_repository(const char *const *arguments)
{
    static const char *const commands[] = {"git init", "git clone", "git submodule",
                                           "git worktree"};
    AUTO_BUFFER struct buffer line = {0};
    for (; *arguments; arguments++)
        buffer_printf(&line, "%s ", *arguments);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strstr(buffer_text(&line), commands[i]))
            return true;
    return false;
}

/* This gap denies more, not less, and is there in almost every run. So it is a warning only where
 * it is likely to be met. */
static bool report_exemption(const struct ruleset *ruleset, const char *const *arguments,
                             const struct sink *sink, struct error *error)
{
    if (!fs_reaches_into(ruleset->filesystem, FS_ALLOW_WRITE, ruleset->context.cwd))
        return true;
    if (!arguments || makes_repository(arguments))
        return sink_fallback(sink, error, NO_EXEMPTION);
    sink_debug(sink, NO_EXEMPTION);
    return true;
}

bool seatbelt_tell_gaps(const struct ruleset *ruleset, const char *const *arguments,
                        const struct sink *sink, struct error *error)
{
    if (ruleset->policy->history.enabled.on &&
        !history_plan_give_up(ruleset->policy, "macOS has no write broker", sink, error))
        return false;
    return report_commands(ruleset, sink, error) && report_fields(ruleset, sink, error) &&
           report_moves(ruleset->filesystem, sink, error) &&
           report_exemption(ruleset, arguments, sink, error);
}
