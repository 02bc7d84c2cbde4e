/* Chooses among the mechanisms that the policy and this kernel allow. */
#include "launcher/linux/confine_steps.h"

#include "launcher/history/plan.h"
#include "launcher/linux/exec_masks.h"
#include "launcher/preflight.h"
#include "policy/exec/command_rules.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/fs/fs_set.h"
#include "policy/net/net_rules.h"
#include <errno.h>
#include <fcntl.h>

static bool grants_writes(const struct fs_rules *rules)
{
    FS_EACH (rule, rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (!(rule->flags & FS_SANDBOX_PRIVATE) &&
            (rule->glob.count || !fs_is_sandbox_private(rules, rule->base)))
            return true;
    return false;
}

static bool warn_of_write_fallback(const struct confine *confine, struct error *error)
{
    const struct kernel *kernel = &confine->kernel;
    if (confine->chosen.nests)
        return !confine->mounts.writable || !kernel->no_listener ||
               sink_fallback(confine->sink, error,
                             "a nested sandbox can remove or replace denied and protected files, "
                             "because %s",
                             kernel->no_listener);
    if (confine->mounts.writable && !confine->chosen.native_writes)
        return sink_fallback(confine->sink, error,
                             "denyWrite and the protected names hold only for files that exist "
                             "now, because %s",
                             kernel->no_listener ? kernel->no_listener
                                                 : "the write broker needs Linux 5.19");
    if (!kernel->landlock_abi)
        return sink_fallback(confine->sink, error,
                             "the host's named pipes, and files given as standard input, can be "
                             "written, because %s",
                             kernel->no_landlock);
    return true;
}

static unsigned flags_of_choices(const struct confine *confine)
{
    const struct policy_limits *limits = &confine->ruleset->policy->limits;
    /* Whoever wants reports needs to see each write, at the broker's price. */
    bool watched =
        confine->sink->watch_writes || confine->sink->watch_reads || confine->sink->wants_allowed;
    unsigned flags = confine->chosen.native_writes && !watched ? LOCKDOWN_NATIVE_WRITES : 0;
    if (!confine->chosen.nests)
        return flags;
    return flags | LOCKDOWN_NESTS |
           (limits->memory.value || limits->processes.value ? LOCKDOWN_KEEPS_CGROUP : 0);
}

static bool choose_write_mechanism(struct confine *confine, struct error *error)
{
    const struct kernel *kernel = &confine->kernel;
    bool writes = grants_writes(confine->rules);
    if (!enforcement_choose(confine->ruleset, confine->sink, &confine->chosen, error))
        return false;
    confine->flags |= flags_of_choices(confine);
    if (!kernel->no_listener) {
        confine->flags |= LOCKDOWN_LISTENS;
        confine->flags |=
            confine->ruleset->policy->limits.processes.value ? LOCKDOWN_ONE_THREAD : 0;
        confine->flags |= kernel->waits_killably ? LOCKDOWN_WAITS_KILLABLY : 0;
        confine->flags |=
            kernel->waits_killably && (writes || confine->sink->asks) ? LOCKDOWN_BROKERS : 0;
        confine->flags |= confine->sink->watch_reads ? LOCKDOWN_TRAPS_READS : 0;
        confine->flags |= confine->sink->wants_allowed ? LOCKDOWN_RECORDS_ALLOWED : 0;
    }
    if (confine->chosen.native_writes || confine->chosen.nests)
        confine->flags &= ~(unsigned)LOCKDOWN_BROKERS;
    confine->mounts.writable = writes && !(confine->flags & LOCKDOWN_BROKERS);
    confine->mounts.nests = confine->chosen.nests;
    if (!warn_of_write_fallback(confine, error))
        return false;
    if (!(confine->flags & (LOCKDOWN_BROKERS | LOCKDOWN_TRAPS_READS)))
        return true;
    confine->host_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return (confine->host_root >= 0 || fail_errno(error, "can't open /")) &&
           mount_args_pass_fd(&confine->handoff.mounts, confine->host_root, error);
}

static const char *why_no_broker(const struct confine *confine)
{
    if (confine->chosen.nests)
        return "nested sandboxes are allowed";
    if (confine->chosen.native_writes)
        return "filesystem.enforcement is \"mounts\"";
    return confine->kernel.no_listener ? confine->kernel.no_listener
                                       : "the write broker needs Linux 5.19";
}

/* The store is made here, before the scan that finds what to hide. */
static bool choose_history(struct confine *confine, struct error *error)
{
    const struct ruleset *ruleset = confine->ruleset;
    char store[PATH_MAX];
    struct error cause;
    if (!confine->options.base)
        return true;
    history_store_reserve(&ruleset->context);
    if (!ruleset->policy->history.enabled.on)
        return true;
    if (!(confine->flags & LOCKDOWN_BROKERS))
        return !confine->mounts.writable ||
               history_plan_give_up(ruleset->policy, why_no_broker(confine), confine->sink, error);
    if (!history_store_make(&ruleset->context, store, &cause))
        return history_plan_give_up(ruleset->policy, cause.text, confine->sink, error);
    confine->flags |= LOCKDOWN_KEEPS_HISTORY;
    confine_add_step(confine, STEP_LET_BROKER, store);
    return history_plan_encode(ruleset, store, &confine->history, error);
}

/* Probing the kernel takes time, so it is done only for the ssh rules, which depend on it. */
bool preflight_is_followed(const struct ruleset *ruleset)
{
    return command_rules_reach(ruleset->commands) != REACH_START &&
           (!ssh_rules_in_force(ssh_rules_if_direct(ruleset->ssh)) || !kernel_probe().no_listener);
}

static bool warn_of_exec_fallback(const struct confine *confine, struct error *error)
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
            ssh_rules_in_force(ssh_rules_if_direct(confine->ruleset->ssh)) ? ", and ssh commands,"
                                                                           : "",
            cause);
    return !ssh_rules_in_force(ssh_rules_if_direct(confine->ruleset->ssh)) ||
           sink_fallback(confine->sink, error,
                         "ssh commands are checked only before the start, because %s", cause);
}

static bool choose_exec_mechanism(struct confine *confine, struct error *error)
{
    const struct ruleset *ruleset = confine->ruleset;
    if (!command_rules_deny_any(ruleset->commands) &&
        !ssh_rules_in_force(ssh_rules_if_direct(ruleset->ssh)))
        return true;
    if (ssh_rules_in_force(ssh_rules_if_direct(ruleset->ssh)) &&
        net_rules_mode(ruleset->network) == NET_HOST &&
        !sink_fallback(
            confine->sink, error,
            "the ssh rules apply only to programs called ssh, because network.mode is \"host\""))
        return false;
    if (command_rules_reach(ruleset->commands) == REACH_START)
        return exec_masks_add(ruleset, &confine->mounts, confine->sink, error);
    if (confine->kernel.no_listener)
        return warn_of_exec_fallback(confine, error) &&
               exec_masks_add(ruleset, &confine->mounts, confine->sink, error);
    confine->flags |= LOCKDOWN_TRAPS_EXEC;
    return true;
}

bool confine_choose(struct confine *confine, struct error *error)
{
    return choose_write_mechanism(confine, error) && choose_history(confine, error) &&
           choose_exec_mechanism(confine, error);
}
