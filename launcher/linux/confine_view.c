/* The sandbox's view of the files. confine_build_view, at the end, lists the steps. */
#include "launcher/linux/confine_steps.h"

#include "base/file.h"
#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "launcher/linux/mount_table.h"
#include "policy/fs/fs_scan.h"
#include "policy/fs/fs_set.h"
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BIT(effect) (1U << (effect))

/* The folders that every sandbox has. */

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

/* The paths that the policy's rules match. */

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
        confine_add_step(confine, STEP_LET_CONNECT, path);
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

/* Each step adds the paths at which its view may have to differ from
 * the parent folder's, and the last turns them into the mounts that are really needed. */
bool confine_build_view(struct confine *confine, struct error *error)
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
    if (!confine_restrict_sockets(confine, error))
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
