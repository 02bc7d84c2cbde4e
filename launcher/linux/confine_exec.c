/* Chooses between the check at exec and masks over the denied programs. */
#include "launcher/linux/confine_exec.h"

#include "base/path.h"
#include "base/text.h"
#include "launcher/preflight.h"
#include "policy/exec/command_rules.h"
#include "policy/exec/shell/wrappers.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/net/net_rules.h"
#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* A file that also serves as one of these is not masked. */
#define ESSENTIAL_PROGRAMS "sh bash env ls cat cp mv rm mkdir echo test true sleep systemctl"

struct masking {
    struct confine *confine;
    struct strvec folders, denied;
    struct strvec chosen; /* by the policy, as opposed to the defaults */
};

static bool has_rules(const struct ruleset *ruleset)
{
    return command_rules_deny_any(ruleset->commands) || ssh_rules_in_force(ruleset->ssh);
}

/* Only the ssh rules depend on the answer, and asking the kernel takes time. */
bool preflight_is_followed(const struct ruleset *ruleset)
{
    return command_rules_reach(ruleset->commands) != REACH_START &&
           (!ssh_rules_in_force(ruleset->ssh) || !kernel_probe().no_listener);
}

static void add_folders(struct strvec *folders, const char *list)
{
    char folder[PATH_MAX], real[PATH_MAX];
    for (const char *at = list; at && *at; at += strspn(at, ":")) {
        int length = (int)strcspn(at, ":");
        if (*at == '/' && text_format(folder, sizeof folder, "%.*s", length, at) &&
            realpath(folder, real) && !strvec_has(folders, real))
            strvec_add(folders, real);
        at += length;
    }
}

static bool name_matches(const char *pattern, const char *name)
{
    if (*pattern != *name && *pattern != '*')
        return false; /* as for nearly every file on PATH */
    if (text_ends(pattern, "*"))
        return strncmp(pattern, name, strlen(pattern) - 1) == 0;
    return text_equal(pattern, name);
}

static bool is_among(const struct strvec *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (name_matches(patterns->items[i], name))
            return true;
    return false;
}

/* Whether a mask on this file would take commands that nobody denied with it. */
static bool is_shared(const struct masking *masking, const char *real)
{
    char path[PATH_MAX], other[PATH_MAX];
    if (wrapper_is_multi_call(path_base(real)) && !is_among(&masking->denied, path_base(real)))
        return true;
    for (const char *at = ESSENTIAL_PROGRAMS; *at; at += strspn(at, " ")) {
        int length = (int)strcspn(at, " ");
        text_format(path, sizeof path, "/bin/%.*s", length, at);
        if (!is_among(&masking->denied, path_base(path)) && realpath(path, other) &&
            text_equal(real, other))
            return true;
        at += length;
    }
    return false;
}

/* Of the defaults that are links, such as `reboot` to systemctl, none can do harm in a sandbox. */
static bool mask(struct masking *masking, const char *path, struct error *error)
{
    struct confine *confine = masking->confine;
    const char *name = path_base(path);
    char real[PATH_MAX];
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !realpath(path, real))
        return true;
    bool chosen = is_among(&masking->chosen, name);
    if (!chosen && !is_among(&masking->denied, path_base(real)))
        return true;
    if (!is_shared(masking, real)) {
        mounts_add(&confine->mounts, MOUNT_HIDE, real);
        return true;
    }
    return !chosen || command_rules_accept_shared(confine->ruleset->commands, name) ||
           sink_fallback(confine->sink, error,
                         "\"%s\" is denied only before the start, since other commands share its "
                         "file, %s; list it in command.acceptSharedBinaryCannotRuntimeDeny to "
                         "accept that",
                         name, real);
}

static bool mask_in_folder(struct masking *masking, const char *folder, struct error *error)
{
    char path[PATH_MAX];
    DIR *listing = opendir(folder);
    bool done = true;
    for (const struct dirent *entry; done && listing && (entry = readdir(listing));)
        if (is_among(&masking->denied, entry->d_name) && path_join(path, folder, entry->d_name))
            done = mask(masking, path, error);
    if (listing)
        closedir(listing);
    return done;
}

static bool mask_programs(struct confine *confine, struct error *error)
{
    const struct ruleset *ruleset = confine->ruleset;
    struct masking masking = {confine};
    command_rules_denied_programs(ruleset->commands, true, &masking.denied);
    command_rules_denied_programs(ruleset->commands, false, &masking.chosen);
    add_folders(&masking.folders, context_variable(&ruleset->context, "PATH"));
    add_folders(&masking.folders, SYSTEM_PATH);
    bool done = !(masking.denied.failed || masking.chosen.failed || masking.folders.failed) ||
                fail_memory(error);
    for (size_t i = 0; done && masking.denied.count && i < masking.folders.count; i++)
        done = mask_in_folder(&masking, masking.folders.items[i], error);
    for (size_t i = 0; done && i < masking.denied.count; i++)
        if (masking.denied.items[i][0] == '/')
            done = mask(&masking, masking.denied.items[i], error);
    strvec_free(&masking.folders);
    strvec_free(&masking.denied);
    strvec_free(&masking.chosen);
    return done;
}

static bool warn_of_fallback(const struct confine *confine, struct error *error)
{
    const struct rule *rule = command_rules_beyond_programs(confine->ruleset->commands);
    const char *cause = confine->kernel.no_listener;
    if (command_rules_reach(confine->ruleset->commands) == REACH_DESCENDANTS_OR_FAIL)
        return fail(error,
                    "command.runtimeExecPolicy is \"argv\", but commands can't be checked at exec, "
                    "because %s; remove the setting to mask the denied programs instead",
                    cause);
    if (rule)
        return sink_fallback(
            confine->sink, error,
            "rules such as \"%s\"%s are checked only before the start, because %s", rule->text,
            ssh_rules_in_force(confine->ruleset->ssh) ? ", and ssh commands," : "", cause);
    return !ssh_rules_in_force(confine->ruleset->ssh) ||
           sink_fallback(confine->sink, error,
                         "ssh commands are checked only before the start, because %s", cause);
}

bool confine_plan_exec(struct confine *confine, struct error *error)
{
    const struct ruleset *ruleset = confine->ruleset;
    if (!has_rules(ruleset))
        return true;
    if (ssh_rules_in_force(ruleset->ssh) && net_rules_mode(ruleset->network) == NET_HOST &&
        !sink_fallback(
            confine->sink, error,
            "the ssh rules bind only programs called ssh, because network.mode is \"host\""))
        return false;
    if (command_rules_reach(ruleset->commands) == REACH_START)
        return mask_programs(confine, error);
    if (confine->kernel.no_listener)
        return warn_of_fallback(confine, error) && mask_programs(confine, error);
    confine->flags |= LOCKDOWN_TRAPS_EXEC;
    return true;
}

void confine_encode_exec(const struct confine *confine, struct buffer *out)
{
    command_rules_encode(confine->ruleset->commands, out);
    ssh_rules_encode(confine->ruleset->ssh, out);
    buffer_add_string(out, confine->ruleset->context.home);
}
