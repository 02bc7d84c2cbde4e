/* Finds the paths at which the sandbox's view of the host may have to change. */
#include "launcher/linux/confine_parts.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/linux/mount_table.h"
#include "policy/fs/fs_scan.h"
#include "policy/fs/fs_set.h"
#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BIT(effect) (1U << (effect))

/* A mount needs its folder, and pip gives up on a cache whose parent it can't write. */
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

/* The answers to a run's questions are files in it, so no sandbox may be the one to make it. */
static bool make_state_folder(const struct confine *confine, struct error *error)
{
    char folder[PATH_MAX];
    const char *state = confine->ruleset->context.state;
    if (!state[0])
        return true;
    fs_resolve(state, NULL, folder);
    const struct fs_rule *grant = fs_find(confine->rules, FS_ALLOW_WRITE, folder);
    return !grant || fs_is_sandbox_private(confine->rules, folder) ||
           file_make_folders(folder, 0700, error) || error->code == EACCES || error->code == EROFS;
}

/* Its owner could open such a folder again from inside, and find what a deny should have hidden. */
static void hide_closed_folder(struct confine *confine, const char *path)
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

static bool on_found(void *context, enum fs_found what, const struct fs_rule *rule,
                     const char *path)
{
    struct confine *confine = context;
    const struct fs_rules *rules = confine->rules;
    struct stat status;
    /* A folder that can be listed but not searched gives its names away, and takes no mount. */
    if (what == FS_FOUND_CLOSED || (lstat(path, &status) != 0 && errno == EACCES)) {
        if (rule->effect == FS_DENY_READ)
            hide_closed_folder(confine, path);
        return true;
    }
    mounts_add(&confine->mounts, MOUNT_JUDGED, path);
    if (rule->effect == FS_ALLOW_SOCKET && confine->flags & LOCKDOWN_LIMITS_SOCKETS)
        confine_add_step(confine, STEP_LET_CONNECT, path);
    return !fs_denial(rules, FS_READ, path, NULL) || fs_reaches_into(rules, FS_EXCEPT_READ, path);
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
        mounts_add(&confine->mounts, MOUNT_JUDGED, aliases.items[i]);
    }
    return !aliases.failed || fail_memory(error);
}

/* What is hidden at one path must not be read at another. */
static bool deny_aliases(struct confine *confine, struct error *error)
{
    struct mount_table table = {0};
    size_t rule_count = confine->rules->count;
    bool ok = true;
    for (size_t i = 0, count = confine->mounts.count; ok && i < count; i++) {
        const struct mount *mount = &confine->mounts.items[i];
        const struct fs_rule *deny = fs_denial(confine->rules, FS_READ, mount->path, NULL);
        if (deny && mount->kind == MOUNT_JUDGED)
            ok = (table.count || mount_table_read(&table, error)) &&
                 deny_aliases_of(confine, &table, mount->path, *deny, error);
    }
    mount_table_free(&table);
    return ok && (confine->rules->count == rule_count || fs_set_sort(confine->rules, error));
}

/* With the broker, write rules need no mounts, and so no walk. */
static bool scan(struct confine *confine, struct error *error)
{
    struct fs_scan scan = {.found = on_found, .context = confine};
    scan.effects = BIT(FS_DENY_READ) | BIT(FS_EXCEPT_READ) | BIT(FS_ALLOW_SOCKET) | BIT(FS_SHOW);
    if (confine->rules->reads_need_grant)
        scan.effects |= BIT(FS_ALLOW_WRITE) | BIT(FS_ALLOW_READ) | BIT(FS_ALLOW_EXECUTE);
    if (confine->mounts.writable)
        scan.effects |= BIT(FS_ALLOW_WRITE) | BIT(FS_DENY_WRITE) | BIT(FS_EXCEPT_WRITE);
    return fs_scan(confine->rules, &scan, error);
}

static void add_link(struct confine *confine, enum mount_kind kind, const char *text, size_t length)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%.*s", (int)length, text);
    if (!path_within(path, "/dev") && !path_within(path, "/proc"))
        mounts_add(&confine->mounts, kind, path);
}

static bool keep_link(void *context, const struct fs_link *link)
{
    add_link(context, MOUNT_LINK, link->spelling, link->length);
    return true;
}

/* What is granted through a link can be reached through it too. */
static void add_grants(struct confine *confine)
{
    char resolved[PATH_MAX];
    FS_EACH (rule, confine->rules, FS_EXCEPT_READ, FS_SHOW) {
        if (rule->link_length)
            add_link(confine, MOUNT_JUDGED, rule->base, rule->link_length);
        else if (confine->private_run && text_starts(rule->base, "/run/") && !rule->glob.count)
            mounts_add(&confine->mounts, MOUNT_JUDGED, rule->base);
    }
    const char *const linked[] = {confine->ruleset->context.home, "/etc/resolv.conf", "/etc/hosts",
                                  "/etc/nsswitch.conf"};
    for (size_t i = 0; i < COUNT_OF(linked); i++) {
        fs_resolve(linked[i], &(struct fs_resolver){.visit = keep_link, .context = confine},
                   resolved);
        if (i && confine->private_run && text_starts(resolved, "/run/"))
            mounts_add(&confine->mounts, MOUNT_JUDGED, resolved);
    }
}

/* The sandbox's /dev has these links already. It keeps its own terminals and shared memory too,
 * unless the pattern spells their name. */
static bool is_own_device(const char *path, const char *pattern)
{
    static const char *const links[] = {"/dev/core",  "/dev/fd",     "/dev/ptmx",
                                        "/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        if (path_within(path, links[i]))
            return true;
    return (path_within(path, "/dev/pts") && !strstr(pattern, "pts")) ||
           (path_within(path, "/dev/shm") && !strstr(pattern, "shm"));
}

static void add_device(struct confine *confine, const char *pattern)
{
    glob_t found;
    int result = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
    confine->mounts.failed |= result == GLOB_NOSPACE;
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        path_clean(path);
        if (text_starts(path, "/dev/") && !is_own_device(path, pattern) &&
            !fs_denial(confine->rules, FS_READ, path, NULL))
            mounts_add(&confine->mounts, MOUNT_DEVICE, path);
    }
    globfree(&found);
}

static void add_own_folders(struct confine *confine)
{
    const struct policy *policy = confine->ruleset->policy;
    struct mounts *mounts = &confine->mounts;
    bool host_devices = text_equal(policy->devices.mode.text, "host");
    mounts_add(mounts, host_devices ? MOUNT_HOST_DEV : MOUNT_DEV, "/dev");
    mounts_add(mounts, MOUNT_PROC, "/proc");
    if (host_devices || policy->limits.tmp_size.value || !confine->kernel.landlock_abi)
        mounts_add(mounts, MOUNT_SCRATCH, "/dev/shm");
    if (!confine->rules->share_tmp)
        mounts_add(mounts, MOUNT_SCRATCH, "/tmp");
    for (size_t i = 0; !host_devices && i < policy->devices.allow.count; i++)
        add_device(confine, policy->devices.allow.items[i].text);
}

static void add_root(struct confine *confine)
{
    struct verdict root = fs_judge(confine->rules, FS_READ, "/", NULL);
    mounts_add(&confine->mounts, verdict_allows(&root) ? MOUNT_JUDGED : MOUNT_EMPTY, "/");
    mounts_add(&confine->mounts, MOUNT_FOLDER, confine->ruleset->context.cwd);
    if (text_equal(confine->ruleset->context.cwd, "/tmp") && !confine->rules->share_tmp)
        sink_warn(confine->sink, "the command gets an empty /tmp of its own; work in a folder "
                                 "under it, or set filesystem.shareTmp");
}

/* The init needs /proc, and the minimal /dev holds nothing of the host's but its harmless devices.
 */
static bool warn_of_denied_own_folders(const struct confine *confine, struct error *error)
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

bool confine_plan_view(struct confine *confine, struct error *error)
{
    if (confine->options.base)
        make_granted_caches(confine);
    if (confine->options.base && confine->mounts.writable && !make_state_folder(confine, error))
        return false;
    add_root(confine);
    add_own_folders(confine);
    if (!warn_of_denied_own_folders(confine, error) || !confine_plan_sockets(confine, error) ||
        !scan(confine, error) || !deny_aliases(confine, error))
        return false;
    warn_of_missing_paths(confine);
    add_grants(confine);
    return mounts_resolve(&confine->mounts, error);
}
