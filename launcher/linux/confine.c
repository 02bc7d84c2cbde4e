/* The sections below follow the order of confine_build: choose the mechanisms, build the file view
 * (build_file_view lists its steps), and write the instructions for bubblewrap and the init. */
#include "launcher/linux/confine.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/linux/landlock.h"
#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "launcher/history/plan.h"
#include "launcher/init/protocol/lockdown_plan.h"
#include "launcher/init/protocol/ssh_gateway.h"
#include "launcher/linux/account_files.h"
#include "launcher/linux/enforcement.h"
#include "launcher/linux/exec_masks.h"
#include "launcher/linux/host_sockets.h"
#include "launcher/linux/interception_files.h"
#include "launcher/linux/kernel.h"
#include "launcher/linux/memfd.h"
#include "launcher/linux/mount_plan.h"
#include "launcher/linux/mount_table.h"
#include "launcher/linux/snapshot_file.h"
#include "launcher/linux/ssh_files.h"
#include "launcher/linux/tracked_masks.h"
#include "launcher/preflight.h"
#include "policy/exec/command_rules.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/fs/fs_scan.h"
#include "policy/fs/fs_set.h"
#include "policy/net/net_rules.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BIT(effect) (1U << (effect))

struct confine {
    const struct ruleset *ruleset;
    struct confine_options options;
    const struct sink *sink;
    struct kernel kernel;
    struct enforcement chosen;
    unsigned flags;         /* of enum lockdown_flag */
    struct fs_rules *rules; /* the ruleset's, plus rules for the targets of symlinks on disk */
    struct mounts mounts;
    bool private_run;
    int host_root;
    struct snapshot_file snapshot;
    struct buffer steps, history;
    struct confine_handoff handoff;
};

static void add_step(struct confine *confine, enum lockdown_step step, const char *path)
{
    mount_plan_add_step(&confine->steps, step, path);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Choosing the mechanisms that this kernel allows. */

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
        return sink_fallback(
            confine->sink, error,
            "the host's named pipes, and files given as standard input, can be "
            "written, because the kernel offers no Landlock (Linux 5.19 or later)");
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
    if (!ruleset->policy->history.enabled.on || !confine->options.base)
        return true;
    if (!(confine->flags & LOCKDOWN_BROKERS))
        return !confine->mounts.writable ||
               history_plan_give_up(ruleset->policy, why_no_broker(confine), confine->sink, error);
    if (!history_store_make(&ruleset->context, store, &cause))
        return history_plan_give_up(ruleset->policy, cause.text, confine->sink, error);
    confine->flags |= LOCKDOWN_KEEPS_HISTORY;
    add_step(confine, STEP_LET_BROKER, store);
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

/* The file view: the folders that every sandbox has. */

/* A folder must exist to be mounted, and pip gives up on a cache whose parent it can't write. */
static void make_granted_caches(const struct confine *confine)
{
    struct error error;
    FS_EACH (rule, confine->rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE) {
        if (rule->glob.count || rule->link_length || rule->rank >= FS_RANK_FILE ||
            rule->flags & FS_IMPLIED || !text_ends(rule->source.text, "/**"))
            continue;
        char parent[PATH_MAX];
        text_copy(parent, sizeof parent, rule->base);
        if (access(rule->base, F_OK) != 0 && path_up(parent) && access(parent, W_OK) == 0 &&
            !fs_denial(confine->rules, FS_WRITE, rule->base, NULL) &&
            !file_make_folders(rule->base, 0700, &error))
            sink_debug(confine->sink, "%s", error.text);
    }
}

/* Approvals are files in the state folder, so a sandbox must never be the one to create it. */
static bool make_state_folder(const struct confine *confine, struct error *error)
{
    char folder[PATH_MAX];
    const char *state = confine->ruleset->context.state;
    if (!state[0])
        return true;
    path_resolve(state, NULL, folder);
    const struct fs_rule *grant = fs_find(confine->rules, FS_ALLOW_WRITE, folder);
    return !grant || fs_is_sandbox_private(confine->rules, folder) ||
           file_make_folders(folder, 0700, error) || error->code == EACCES || error->code == EROFS;
}

static void add_root(struct confine *confine)
{
    struct verdict root = fs_judge(confine->rules, FS_READ, "/", NULL);
    mounts_add(&confine->mounts, verdict_allows(&root) ? MOUNT_BY_RULES : MOUNT_EMPTY, "/");
    mounts_add(&confine->mounts, MOUNT_FOLDER, confine->ruleset->context.cwd);
    if (text_equal(confine->ruleset->context.cwd, "/tmp") && !confine->rules->share_tmp)
        sink_warn(confine->sink, "the command gets an empty /tmp of its own; work in a folder "
                                 "under it, or set filesystem.shareTmp");
}

/* The sandbox's /dev has these symlinks already. It also keeps its private terminals and shared
 * memory, unless the pattern names them literally. */
static bool is_private_device(const char *path, const char *pattern)
{
    static const char *const links[] = {"/dev/core",  "/dev/fd",     "/dev/ptmx",
                                        "/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        if (path_within(path, links[i]))
            return true;
    return (path_within(path, "/dev/pts") && !strstr(pattern, "pts")) ||
           (path_within(path, "/dev/shm") && !strstr(pattern, "shm"));
}

static bool on_device(void *context, enum fs_found what, const struct fs_rule *rule,
                      const char *path)
{
    struct confine *confine = context;
    if (what == FS_FOUND_MATCH && text_starts(path, "/dev/") &&
        !is_private_device(path, rule->source.text) &&
        !fs_denial(confine->rules, FS_READ, path, NULL))
        mounts_add(&confine->mounts, MOUNT_DEVICE, path);
    return false;
}

/* The scan needs a separate rule set, in which /dev is the host's and not private. */
static void add_devices(struct confine *confine, const struct rule_list *patterns)
{
    static const char *const any_name[] = {"*"};
    struct fs_rules set = {0};
    struct error ignored; /* the patterns have been compiled before, so only memory can run out */
    struct fs_rule model = fs_implied(FS_SHOW, FS_RANK_NAME, "devices.allow", NULL);
    bool ok = fs_set_add(&set, &model, "/dev", (struct fs_glob){0}, &ignored);
    model.effect = FS_ALLOW_WRITE;
    for (size_t i = 0; ok && i < patterns->count; i++) {
        model.source = patterns->items[i];
        ok = fs_set_add_pattern(&set, &model, "/dev", model.source.text, &ignored);
    }
    /* A final `**` compiles to its folder, but /dev itself is the sandbox's own. */
    for (size_t i = 1; ok && i < set.count; i++)
        if (!set.items[i].glob.count && text_equal(set.items[i].base, "/dev"))
            set.items[i].glob = (struct fs_glob){any_name, 1};
    struct fs_scan scan = {1U << FS_ALLOW_WRITE, .found = on_device, .context = confine};
    confine->mounts.failed |=
        !ok || !fs_set_sort(&set, &ignored) || !fs_scan(&set, &scan, &ignored);
    fs_set_release(&set);
}

static void add_private_folders(struct confine *confine)
{
    const struct policy *policy = confine->ruleset->policy;
    struct mounts *mounts = &confine->mounts;
    bool host_devices = text_equal(policy->devices.mode.text, "host");
    mounts_add(mounts, host_devices ? MOUNT_HOST_DEV : MOUNT_DEV, "/dev");
    mounts_add(mounts, MOUNT_PROC, "/proc");
    if (host_devices || policy->limits.tmp_size.value || !confine->kernel.landlock_abi ||
        confine->chosen.nests)
        mounts_add(mounts, MOUNT_SCRATCH, "/dev/shm");
    if (!confine->rules->share_tmp)
        mounts_add(mounts, MOUNT_SCRATCH, "/tmp");
    if (!host_devices)
        add_devices(confine, &policy->devices.allow);
}

/* The init needs /proc. /dev needs no warning: the minimal one has only harmless devices. */
static bool warn_of_denied_proc(const struct confine *confine, struct error *error)
{
    FS_EACH (rule, confine->rules, FS_DENY_READ, FS_DENY_READ)
        if (text_equal(rule->base, "/proc") && !rule->glob.count)
            return sink_fallback(
                confine->sink, error,
                "denyRead \"%s\" is not enforced: the sandbox needs its own /proc, "
                "which shows no process of the host's",
                rule->source.text);
    return true;
}

/* The file view: the host's Unix sockets. A read-only mount does not stop a connection to one.
 * Landlock does, from ABI 9. Before that, the sandbox gets a /run of its own, and each other socket
 * that can be found is hidden. */

#define SYSTEM_BUS "/run/dbus/system_bus_socket"

/* These resolve names for any client, which would carry data out of the sandbox's network. */
static const char *const resolver_sockets[] = {
    "/var/run/nscd/socket",
    "/run/systemd/resolve/io.systemd.Resolve",
    "/run/systemd/resolve/io.systemd.Resolve.Monitor",
    "/run/avahi-daemon/socket",
    SYSTEM_BUS,
};

/* Programs, drivers and disks that some systems keep under /run. */
static const char *const kept_in_run[] = {
    "/run/current-system", "/run/booted-system", "/run/opengl-driver", "/run/opengl-driver-32",
    "/run/wrappers",       "/run/media",         "/run/secrets",
};

static bool socket_is_named_exactly(const struct fs_rules *rules, const char *path)
{
    FS_EACH (rule, rules, FS_ALLOW_SOCKET, FS_ALLOW_SOCKET)
        if (!rule->glob.count && text_equal(rule->base, path))
            return true;
    return false;
}

static void hide_resolvers(struct confine *confine)
{
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(resolver_sockets); i++) {
        if (!realpath(resolver_sockets[i], path))
            continue;
        bool kept_out = confine->flags & LOCKDOWN_LIMITS_SOCKETS &&
                        !fs_find(confine->rules, FS_ALLOW_SOCKET, path);
        bool wanted = text_equal(resolver_sockets[i], SYSTEM_BUS) &&
                      socket_is_named_exactly(confine->rules, path);
        if (!kept_out && !wanted)
            mounts_add(&confine->mounts, MOUNT_HIDE, path);
    }
}

static void make_run_private(struct confine *confine)
{
    struct stat status;
    if (lstat("/run", &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    confine->private_run = true;
    mounts_add(&confine->mounts, MOUNT_EMPTY, "/run");
    for (size_t i = 0; i < COUNT_OF(kept_in_run); i++)
        if (lstat(kept_in_run[i], &status) == 0)
            mounts_add(&confine->mounts, S_ISLNK(status.st_mode) ? MOUNT_LINK : MOUNT_BY_RULES,
                       kept_in_run[i]);
}

/* A bridge file that the host lacks can't be mounted in the host's read-only /run. */
static bool bridge_needs_own_run(const struct confine *confine)
{
    for (size_t i = 0; i < confine->options.file_count; i++) {
        const char *path = confine->options.files[i].path;
        if (text_starts(path, "/run/") && access(path, F_OK) != 0)
            return true;
    }
    return false;
}

/* Even with every socket allowed, those in the host's /tmp must be mounted into the private one. */
static bool show_all_sockets(struct confine *confine, const struct strvec *paths,
                             struct error *error)
{
    struct fs_rule model = fs_implied(FS_SHOW, FS_RANK_NAME, "network.allowAllUnixSockets", NULL);
    for (size_t i = 0; i < paths->count; i++) {
        model.effect = FS_SHOW;
        if (fs_is_sandbox_private(confine->rules, paths->items[i]) &&
            !fs_set_add(confine->rules, &model, paths->items[i], (struct fs_glob){0}, error))
            return false;
        model.effect = FS_ALLOW_SOCKET;
        if (!fs_set_add(confine->rules, &model, paths->items[i], (struct fs_glob){0}, error))
            return false;
    }
    return fs_set_sort(confine->rules, error);
}

/* The host's clients and the next run look for the socket at the same path, so it must not be
 * replaced, nor its parent folders moved. */
static bool pin_socket(struct confine *confine, const char *path, struct error *error)
{
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_ALWAYS, "protected", "host's socket");
    return fs_is_sandbox_private(confine->rules, path) ||
           !fs_find(confine->rules, FS_ALLOW_WRITE, path) ||
           (fs_set_add(confine->rules, &model, path, (struct fs_glob){0}, error) &&
            fs_set_sort(confine->rules, error));
}

static bool close_unlisted_sockets(struct confine *confine, const struct host_sockets *sockets,
                                   struct error *error)
{
    for (size_t i = 0; i < sockets->paths.count; i++) {
        const char *path = sockets->paths.items[i];
        if (fs_find(confine->rules, FS_ALLOW_SOCKET, path))
            continue;
        if (!(confine->flags & LOCKDOWN_LIMITS_SOCKETS))
            mounts_add(&confine->mounts, MOUNT_HIDE, path);
        if (!pin_socket(confine, path, error))
            return false;
    }
    if (!sockets->abstract || confine->options.own_network ||
        confine->flags & LOCKDOWN_LIMITS_ABSTRACT_SOCKETS)
        return true;
    return sink_fallback(confine->sink, error,
                         "the host's abstract Unix sockets can be reached: the sandbox shares the "
                         "host's network, and closing them takes the Landlock of Linux 6.12");
}

static bool handle_host_sockets(struct confine *confine, bool all, struct error *error)
{
    struct host_sockets sockets = {0};
    bool ok = host_sockets_find(&sockets, error) &&
              (all ? show_all_sockets(confine, &sockets.paths, error)
                   : close_unlisted_sockets(confine, &sockets, error));
    strvec_free(&sockets.paths);
    return ok;
}

static bool restrict_sockets(struct confine *confine, struct error *error)
{
    bool all = confine->ruleset->policy->network.allow_all_unix_sockets.on;
    unsigned abi = confine->kernel.landlock_abi;
    if (!all && abi >= LANDLOCK_ABI_WITH_SOCKETS && !confine->chosen.nests)
        confine->flags |= LOCKDOWN_LIMITS_SOCKETS;
    if (!all && abi >= LANDLOCK_ABI_WITH_SCOPES)
        confine->flags |= LOCKDOWN_LIMITS_ABSTRACT_SOCKETS;
    bool by_landlock = confine->flags & LOCKDOWN_LIMITS_SOCKETS;
    if (bridge_needs_own_run(confine) ||
        !(all || by_landlock || fs_find(confine->rules, FS_ALLOW_SOCKET, "/run")))
        make_run_private(confine);
    if (confine->options.own_network)
        hide_resolvers(confine);
    return (by_landlock && !confine->rules->share_tmp) || handle_host_sockets(confine, all, error);
}

/* The file view: the paths that the policy's rules match. */

/* The command could chmod a folder that its user owns, and then read what a deny should hide. */
static void hide_unsearchable_folder(struct confine *confine, const char *path)
{
    char folder[PATH_MAX];
    struct stat status;
    text_copy(folder, sizeof folder, path);
    while (lstat(folder, &status) != 0)
        if (!path_up(folder))
            return;
    if (status.st_uid == getuid() && !fs_is_sandbox_private(confine->rules, folder))
        mounts_add(&confine->mounts, MOUNT_HIDE, folder);
}

static bool on_path_found(void *context, enum fs_found what, const struct fs_rule *rule,
                          const char *path)
{
    struct confine *confine = context;
    const struct fs_rules *rules = confine->rules;
    struct stat status;
    /* A folder that can be listed but not searched shows names that can't be mounted on. */
    if (what == FS_FOUND_CLOSED || (lstat(path, &status) != 0 && errno == EACCES)) {
        if (rule->effect == FS_DENY_READ)
            hide_unsearchable_folder(confine, path);
        return true;
    }
    mounts_add(&confine->mounts, MOUNT_BY_RULES, path);
    if (rule->effect == FS_ALLOW_SOCKET && confine->flags & LOCKDOWN_LIMITS_SOCKETS)
        add_step(confine, STEP_LET_CONNECT, path);
    return !fs_denial(rules, FS_READ, path, NULL) || fs_reaches_into(rules, FS_EXCEPT_READ, path);
}

/* With the broker, write rules need no mounts, so they are not scanned. */
static bool scan_rule_paths(struct confine *confine, struct error *error)
{
    struct fs_scan scan = {.found = on_path_found, .context = confine};
    scan.effects = BIT(FS_DENY_READ) | BIT(FS_EXCEPT_READ) | BIT(FS_ALLOW_SOCKET) | BIT(FS_SHOW);
    if (confine->rules->reads_need_grant)
        scan.effects |= BIT(FS_ALLOW_WRITE) | BIT(FS_ALLOW_READ) | BIT(FS_ALLOW_EXECUTE);
    if (confine->mounts.writable)
        scan.effects |= BIT(FS_ALLOW_WRITE) | BIT(FS_DENY_WRITE) | BIT(FS_EXCEPT_WRITE);
    return fs_scan(confine->rules, &scan, error);
}

static bool deny_aliases_of(struct confine *confine, const struct mount_table *table,
                            const char *path, struct fs_rule deny, struct error *error)
{
    AUTO_STRVEC struct strvec aliases = {0};
    mount_table_aliases(table, path, &aliases);
    for (size_t i = 0; i < aliases.count; i++) {
        if (fs_is_sandbox_private(confine->rules, aliases.items[i]))
            continue;
        if (!fs_set_add(confine->rules, &deny, aliases.items[i], (struct fs_glob){0}, error))
            return false;
        mounts_add(&confine->mounts, MOUNT_BY_RULES, aliases.items[i]);
    }
    return !aliases.failed || fail_memory(error);
}

/* A bind mount on the host may show a denied file at a second path, which must be denied too. */
static bool deny_aliases(struct confine *confine, struct error *error)
{
    struct mount_table table = {0};
    size_t rule_count = confine->rules->count;
    bool ok = true;
    for (size_t i = 0, count = confine->mounts.count; ok && i < count; i++) {
        const struct mount *mount = &confine->mounts.items[i];
        const struct fs_rule *deny = fs_denial(confine->rules, FS_READ, mount->path, NULL);
        if (deny && mount->kind == MOUNT_BY_RULES)
            ok = (table.count || mount_table_read(&table, error)) &&
                 deny_aliases_of(confine, &table, mount->path, *deny, error);
    }
    mount_table_free(&table);
    return ok && (confine->rules->count == rule_count || fs_set_sort(confine->rules, error));
}

/* The command would find nothing there, or would write to a private folder and lose its work. */
static void warn_of_missing_paths(const struct confine *confine)
{
    FS_EACH (rule, confine->rules, FS_ALLOW_WRITE, FS_ALLOW_READ)
        if (rule->rank == FS_RANK_FLAG && !rule->glob.count && !rule->link_length &&
            fs_is_sandbox_private(confine->rules, rule->base) && access(rule->base, F_OK) != 0)
            sink_warn(confine->sink,
                      "%s does not exist, so the command gets a private one that is not kept; "
                      "create it first",
                      rule->base);
}

static void add_symlink(struct confine *confine, enum mount_kind kind, const char *text,
                        size_t length)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%.*s", (int)length, text);
    if (!path_within(path, "/dev") && !path_within(path, "/proc"))
        mounts_add(&confine->mounts, kind, path);
}

static bool on_symlink(void *context, const struct path_link *link)
{
    add_symlink(context, MOUNT_LINK, link->spelling, link->length);
    return true;
}

/* A path granted through a symlink must be reachable through it, so the symlink is recreated. */
static void add_indirect_grants(struct confine *confine)
{
    char resolved[PATH_MAX];
    FS_EACH (rule, confine->rules, FS_EXCEPT_READ, FS_SHOW) {
        if (rule->link_length)
            add_symlink(confine, MOUNT_BY_RULES, rule->base, rule->link_length);
        else if (confine->private_run && text_starts(rule->base, "/run/") && !rule->glob.count)
            mounts_add(&confine->mounts, MOUNT_BY_RULES, rule->base);
    }
    const char *const linked[] = {confine->ruleset->context.home, "/etc/resolv.conf", "/etc/hosts",
                                  "/etc/nsswitch.conf"};
    for (size_t i = 0; i < COUNT_OF(linked); i++) {
        path_resolve(linked[i], &(struct path_resolver){.visit = on_symlink, .context = confine},
                     resolved);
        if (i && confine->private_run && text_starts(resolved, "/run/"))
            mounts_add(&confine->mounts, MOUNT_BY_RULES, resolved);
    }
}

static bool on_symlink_in_run(void *context, const struct path_link *link)
{
    if (text_starts(link->spelling, "/run/"))
        add_symlink(context, MOUNT_BY_RULES, link->spelling, link->length);
    return true;
}

/* fnm, for one, puts a symlink under /run on PATH. The folders where servers will make their
 * sockets stay private even if PATH names them. */
static void add_programs_in_run(struct confine *confine)
{
    const char *list = context_variable(&confine->ruleset->context, "PATH");
    const struct path_resolver resolver = {.visit = on_symlink_in_run, .context = confine};
    char folder[PATH_MAX], resolved[PATH_MAX], runtime[32];
    text_format(runtime, sizeof runtime, "/run/user/%u", getuid());
    while (confine->private_run && path_list_next_absolute(&list, "", folder))
        if (path_resolve(folder, &resolver, resolved) == 0 && text_starts(resolved, "/run/") &&
            !path_within(runtime, resolved))
            mounts_add(&confine->mounts, MOUNT_BY_RULES, resolved);
}

/* Decides what the sandbox sees. Each step adds the paths at which its view may have to differ from
 * the parent folder's, and the last turns them into the mounts that are really needed. */
static bool build_file_view(struct confine *confine, struct error *error)
{
    /* 1. Create the host folders that must exist first, unless we are only describing. */
    if (confine->options.base)
        make_granted_caches(confine);
    if (confine->options.base && confine->mounts.writable && !make_state_folder(confine, error))
        return false;

    /* 2. Start from the root and the working directory, with a private /dev, /proc and /tmp. */
    add_root(confine);
    add_private_folders(confine);
    if (!warn_of_denied_proc(confine, error))
        return false;

    /* 3. Cut off the host's sockets. This can add rules, so it comes before the scan. */
    if (!restrict_sockets(confine, error))
        return false;

    /* 4. Find what the rules match on disk, and the other paths at which a denied file shows. */
    if (!scan_rule_paths(confine, error) || !deny_aliases(confine, error))
        return false;
    warn_of_missing_paths(confine);

    /* 5. Keep granted paths reachable where they lie behind a symlink or in the private /run. */
    add_indirect_grants(confine);
    add_programs_in_run(confine);

    /* 6. Ask the rules about each path, and keep the mounts that change something. */
    return mounts_resolve(&confine->mounts, error);
}

/* The instructions for bubblewrap and the init. */

static bool add_bridge_file(struct confine *confine, const struct bridge_file *file,
                            struct error *error)
{
    if (mounts_show(&confine->mounts, file->path) && access(file->path, F_OK) != 0) {
        sink_debug(confine->sink, "the host has no %s to replace", file->path);
        return true;
    }
    int fd = memfd_from_data(file->contents, strlen(file->contents), error);
    return mount_args_add_file(&confine->handoff.mounts, fd, "0644", file->path, error);
}

/* A mount of a single file goes on showing the old one when the host saves by rename. A file in the
 * private /tmp is left alone, because the command may have moved its folder, and so is one
 * that picket replaces, which is all that bubblewrap's words name so far. */
static bool can_go_stale(const struct confine *confine, const struct mount *mount)
{
    return mount->kind == MOUNT_READ_ONLY && S_ISREG(mount->type) &&
           mount_is_sealed(&confine->mounts.items[mount->parent]) &&
           !strvec_has(&confine->handoff.mounts.words, mount->path);
}

/* The mask keeper finds a deny's path by itself, but must be told of a glob's matches, which may
 * lie at any depth, and of masked sockets and programs. */
static void plan_mask_keeper(struct confine *confine)
{
    const struct fs_rules *rules = confine->rules;
    FS_EACH (deny, rules, FS_DENY_READ, FS_DENY_READ)
        if (!(deny->flags & FS_HISTORY)) /* picket never replaces that folder */
            confine->flags |= LOCKDOWN_KEEPS_MASKS;
    for (size_t i = 0; i < confine->mounts.count; i++) {
        const struct mount *mount = &confine->mounts.items[i];
        if (can_go_stale(confine, mount)) {
            confine->flags |= LOCKDOWN_KEEPS_MASKS;
            add_step(confine, STEP_KEEP_SHOWN, mount->path);
        }
        if (mount->kind != MOUNT_HIDE_FILE && mount->kind != MOUNT_HIDE_FOLDER)
            continue;
        const struct fs_rule *deny = fs_denial(rules, FS_READ, mount->path, NULL);
        if (deny ? deny->glob.count > 0 : mount->kind == MOUNT_HIDE_FILE) {
            confine->flags |= LOCKDOWN_KEEPS_MASKS;
            add_step(confine, STEP_KEEP_HIDDEN, mount->path);
        }
    }
}

static bool write_mounts(struct confine *confine, struct error *error)
{
    const struct mounts *mounts = &confine->mounts;
    struct mount_args *args = &confine->handoff.mounts;
    uint64_t tmp_size =
        confine->options.unsized ? 0 : confine->ruleset->policy->limits.tmp_size.value;
    strvec_add_each(&args->words, "--perms", "0700", "--dir", LOCKDOWN_RUNTIME_FOLDER);
    for (size_t i = 0; i < confine->options.file_count; i++)
        if (!add_bridge_file(confine, &confine->options.files[i], error))
            return false;
    if (confine->options.interception &&
        !interception_files_add(confine->options.interception, &confine->mounts, args, error))
        return false;
    if (!ssh_files_add(confine->ruleset, mounts, args, error) ||
        !account_files_add(mounts, args, error))
        return false;
    plan_mask_keeper(confine);
    return mount_plan_write(mounts, confine->ruleset->context.cwd, tmp_size, args, &confine->steps,
                            error);
}

/* Landlock attaches a rule to an existing folder, so a grant of something that may be created or
 * replaced needs a rule on its parent. In the workspace that includes folders: `rm -rf dist`. */
static void add_broker_step(struct confine *confine, const struct fs_rule *grant)
{
    const char *start = ruleset_path_start(confine->ruleset);
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, grant->base);
    if (!grant->glob.count && path_within(folder, start) && !text_equal(folder, start))
        path_up(folder);
    while (!is_folder(folder) && path_up(folder))
        continue;
    add_step(confine, STEP_LET_BROKER, folder);
}

/* Listing is limited only if allowExecute names a folder, as `/` then can't be listed either. */
static bool limit_listing(struct confine *confine, struct error *error)
{
    const struct fs_rules *rules = confine->rules;
    const struct fs_rule *unlisted = NULL;
    FS_EACH (rule, rules, FS_ALLOW_EXECUTE, FS_ALLOW_EXECUTE) {
        struct verdict verdict = fs_judge(rules, FS_LIST, rule->base, NULL);
        if (!verdict_allows(&verdict) && is_folder(rule->base))
            unlisted = rule;
    }
    if (!unlisted || !rules->reads_need_grant || confine->chosen.nests)
        return true;
    if (!confine->kernel.landlock_abi)
        return sink_fallback(confine->sink, error,
                             "allowExecute \"%s\" can be listed, because the kernel offers no "
                             "Landlock",
                             unlisted->source.text);
    confine->flags |= LOCKDOWN_LIMITS_LISTING;
    for (size_t i = 0; i < confine->mounts.count; i++) {
        const char *path = confine->mounts.items[i].path;
        struct verdict verdict = fs_judge(rules, FS_LIST, path, NULL);
        if (verdict_allows(&verdict))
            add_step(confine, STEP_LET_LIST, path);
    }
    FS_EACH (rule, rules, FS_ALLOW_WRITE, FS_ALLOW_READ)
        if (!rule->glob.count && !rule->link_length)
            add_step(confine, STEP_LET_LIST, rule->base);
    return true;
}

static bool add_landlock_steps(struct confine *confine, struct error *error)
{
    add_step(confine, STEP_LET_WRITE_EXISTING, "/dev");
    add_step(confine, STEP_LET_WRITE_EXISTING, "/proc");
    add_step(confine, STEP_LET_WRITE, "/dev/shm");
    if (policy_uses_gateway(confine->ruleset->policy) && confine->flags & LOCKDOWN_LIMITS_SOCKETS) {
        add_step(confine, STEP_LET_CONNECT, GATEWAY_SOCKET);
        add_step(confine, STEP_LET_CONNECT, GATEWAY_AGENT_SOCKET);
    }
    if (!confine->rules->share_tmp)
        add_step(confine, STEP_LET_WRITE, "/tmp");
    for (size_t i = 0; i < confine->mounts.count; i++)
        if (confine->mounts.items[i].kind == MOUNT_WRITABLE)
            add_step(confine, STEP_LET_WRITE, confine->mounts.items[i].path);
    FS_EACH (rule, confine->rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (confine->flags & LOCKDOWN_BROKERS && !(rule->flags & FS_SANDBOX_PRIVATE) &&
            !rule->link_length &&
            (rule->glob.count || !fs_is_sandbox_private(confine->rules, rule->base)))
            add_broker_step(confine, rule);
    /* The user may agree to a write anywhere, and a Landlock ruleset can't be widened later. */
    if (confine->sink->asks && confine->flags & LOCKDOWN_BROKERS)
        add_step(confine, STEP_LET_BROKER, "/");
    else if (confine->sink->asks && confine->flags & LOCKDOWN_WAITS_KILLABLY)
        sink_warn(confine->sink,
                  "--ask doesn't ask about writes, because this run has no write broker");
    return limit_listing(confine, error);
}

/* The user's folder is kept if the sandbox can write there, since a private one uses memory and is
 * lost at the end. */
static void set_folder_variable(struct confine *confine, const char *name, const char *otherwise)
{
    const char *given = context_variable(&confine->ruleset->context, name);
    char resolved[PATH_MAX];
    struct verdict verdict = {0};
    if (given && given[0] == '/' && is_folder(given) && access(given, W_OK) == 0)
        verdict = fs_check(confine->rules, FS_WRITE, given, resolved);
    bool kept = verdict_allows(&verdict) && !fs_is_sandbox_private(confine->rules, resolved) &&
                mounts_show(&confine->mounts, resolved);
    strvec_printf(&confine->handoff.variables, "%s=%s", name, kept ? resolved : otherwise);
}

static void set_variables(struct confine *confine)
{
    set_folder_variable(confine, "TMPDIR", "/tmp");
    set_folder_variable(confine, "XDG_RUNTIME_DIR", LOCKDOWN_RUNTIME_FOLDER);
    tracked_masks_prepare(confine->ruleset, &confine->mounts, confine->options.base != NULL,
                          &confine->handoff.variables);
    if (confine->options.interception)
        interception_add_variables(confine->options.interception->interception,
                                   LOCKDOWN_RUNTIME_FOLDER, &confine->handoff.variables);
}

/* Sets `*passed` to the init's copy of the descriptor, or to -1 if no broker will hand it out. */
static bool pass_snapshot(struct confine *confine, int *passed, struct error *error)
{
    *passed = -1;
    if (!(confine->flags & LOCKDOWN_LISTENS))
        return true;
    if (!snapshot_file_open(&confine->snapshot, error))
        return false;
    *passed = fcntl(confine->snapshot.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return (*passed >= 0 || fail_errno(error, "can't copy the policy for the sandbox")) &&
           mount_args_pass_fd(&confine->handoff.mounts, *passed, error);
}

static bool encode_lockdown(struct confine *confine, struct error *error)
{
    struct confine_handoff *handoff = &confine->handoff;
    int snapshot;
    if (!pass_snapshot(confine, &snapshot, error))
        return false;
    buffer_add_u32(&handoff->lockdown, confine->flags);
    buffer_add_u8(&handoff->lockdown, (uint8_t)confine->kernel.landlock_abi);
    buffer_add_u32(&handoff->lockdown, (uint32_t)confine->host_root);
    buffer_add_u32(&handoff->lockdown, (uint32_t)snapshot);
    fs_rules_encode(confine->rules, &handoff->lockdown);
    buffer_add(&handoff->lockdown, confine->history.data, confine->history.size);
    buffer_add(&handoff->lockdown, confine->steps.data, confine->steps.size);
    buffer_add_u8(&handoff->lockdown, STEP_END);
    if (confine->flags & LOCKDOWN_TRAPS_EXEC) {
        command_rules_encode(confine->ruleset->commands, &handoff->lockdown);
        ssh_rules_encode(ssh_rules_if_direct(confine->ruleset->ssh), &handoff->lockdown);
        buffer_add_string(&handoff->lockdown, confine->ruleset->context.home);
    }
    return !(confine->steps.failed || handoff->lockdown.failed || handoff->mounts.words.failed ||
             handoff->variables.failed) ||
           fail_memory(error);
}

static bool confine_build(struct confine *confine, struct error *error)
{
    confine->kernel = kernel_probe();
    confine->mounts.rules = confine->rules = fs_rules_copy(confine->ruleset->filesystem, error);
    if (!confine->rules || !choose_write_mechanism(confine, error) ||
        !choose_history(confine, error) || !choose_exec_mechanism(confine, error))
        return false;
    if (!build_file_view(confine, error))
        return false;
    if (!write_mounts(confine, error) || !add_landlock_steps(confine, error))
        return false;
    set_variables(confine);
    tracked_masks_warn_of_read_only(&confine->mounts, confine->sink);
    return encode_lockdown(confine, error);
}

struct confine *confine_new(const struct ruleset *ruleset, const struct confine_options *options,
                            const struct sink *sink, struct error *error)
{
    struct confine *confine = allocate(sizeof *confine, error);
    if (!confine)
        return NULL;
    *confine = (struct confine){
        .ruleset = ruleset, .options = *options, .sink = sink, .host_root = -1, .snapshot.fd = -1};
    if (confine_build(confine, error))
        return confine;
    confine_free(confine);
    return NULL;
}

void confine_free(struct confine *confine)
{
    if (!confine)
        return;
    confine_started(confine);
    fd_close(&confine->snapshot.fd);
    strvec_free(&confine->handoff.mounts.words);
    strvec_free(&confine->handoff.variables);
    buffer_free(&confine->handoff.lockdown);
    buffer_free(&confine->steps);
    buffer_free(&confine->history);
    mounts_free(&confine->mounts);
    fs_rules_free(confine->rules);
    free(confine);
}

const struct confine_handoff *confine_handoff(const struct confine *confine)
{
    return &confine->handoff;
}

bool confine_show_policy(struct confine *confine, const struct ruleset *ruleset,
                         struct error *error)
{
    return snapshot_file_append(&confine->snapshot, ruleset, error);
}

void confine_started(struct confine *confine)
{
    mount_args_close_fds(&confine->handoff.mounts);
}

static void describe_mounts(const struct confine *confine, struct buffer *out)
{
    const struct mounts *mounts = &confine->mounts;
    for (size_t i = 0; i < mounts->count + confine->options.file_count; i++) {
        bool own = i < mounts->count;
        buffer_printf(out, "  %-16s", own ? mount_label(mounts->items[i].kind) : "replaced");
        text_add_printable(out, own ? mounts->items[i].path
                                    : confine->options.files[i - mounts->count].path);
        buffer_add_char(out, '\n');
    }
}

void confine_describe(const struct confine *confine, struct buffer *out)
{
    AUTO_STRVEC struct strvec paths = {0};
    buffer_add_text(out, "Mounts:\n");
    describe_mounts(confine, out);
    fs_writable_paths(confine->rules, &paths);
    if (paths.count)
        buffer_printf(out, "Writable, through %s:\n",
                      confine->flags & LOCKDOWN_BROKERS ? "the broker" : "those mounts");
    for (size_t i = 0; i < paths.count; i++)
        text_add_line(out, "  ", paths.items[i]);
    enforcement_describe(confine->chosen, out);
    if (confine->kernel.landlock_abi)
        buffer_printf(out, "Landlock: ABI %u%s\n", confine->kernel.landlock_abi,
                      confine->chosen.nests ? ", with no rules on files" : "");
    else
        buffer_add_text(out, "Landlock: none\n");
    buffer_printf(out, "Host sockets: %s\n",
                  confine->ruleset->policy->network.allow_all_unix_sockets.on ? "all allowed"
                  : confine->flags & LOCKDOWN_LIMITS_SOCKETS ? "closed by Landlock, unless listed"
                                                             : "masked, unless listed");
    out->failed |= paths.failed;
}
