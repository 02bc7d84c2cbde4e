#include "launcher/linux/tracked_masks.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_git.h"
#include "policy/fs/fs_lapse.h"
#include "policy/fs/git_checkout.h"
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* The clock that stamps files lags by up to a tick. */
#define CLOCK_TICK_NS 20000000

struct masked_checkout {
    const char *root;
    const struct strvec *masks; /* sorted */
    struct timespec index_time;
    bool has_mask;      /* its index lists a masked file */
    bool has_racy_mask; /* one that was modified in the same second as the index */
    bool has_racy_edit; /* a file was changed after the index, but within that second */
};

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void note_mask(void *context, const char *name)
{
    struct masked_checkout *checkout = context;
    char path[PATH_MAX];
    const char *key = path;
    struct stat status;
    if (!path_join(path, checkout->root, name) ||
        !bsearch(&key, checkout->masks->items, checkout->masks->count, sizeof key, compare_paths))
        return;
    checkout->has_mask = true;
    checkout->has_racy_mask |=
        lstat(path, &status) == 0 && status.st_mtime == checkout->index_time.tv_sec;
}

static void note_racy_edit(void *context, const char *name)
{
    struct masked_checkout *checkout = context;
    const struct timespec *index = &checkout->index_time;
    char path[PATH_MAX];
    struct stat status;
    checkout->has_racy_edit |=
        path_join(path, checkout->root, name) && lstat(path, &status) == 0 &&
        status.st_mtime == index->tv_sec &&
        (status.st_ctime > index->tv_sec || status.st_ctim.tv_nsec > index->tv_nsec);
}

/* git also reads each file that is as new as the index, to the second ("racy git"), as most are
 * after a clone. Once that second is over, and if no file changed in the rest of it, the index may
 * as well be a second newer. `git status` would have the same effect. */
static void settle_index(struct masked_checkout *checkout, int index)
{
    struct timespec now, later = {checkout->index_time.tv_sec + 1, CLOCK_TICK_NS};
    if (clock_gettime(CLOCK_REALTIME, &now) != 0 || now.tv_sec < checkout->index_time.tv_sec ||
        clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &later, NULL) != 0)
        return;
    git_each_listed(AT_FDCWD, checkout->root, note_racy_edit, checkout);
    if (!checkout->has_racy_edit) /* if this fails, git names the file that it can't read */
        (void)futimens(index, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, later});
}

/* Returns whether the checkout tracks a masked file. */
static bool prepare_checkout(const struct fs_rules *rules, const char *root,
                             const struct strvec *masks, bool may_change)
{
    char gitdir[PATH_MAX], path[PATH_MAX], resolved[PATH_MAX];
    struct stat status;
    if (!git_gitdir_of(AT_FDCWD, root, gitdir) || !path_join(path, gitdir, "index"))
        return false;
    AUTO_FD int index = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (index < 0 || fstat(index, &status) != 0)
        return false;
    struct masked_checkout checkout = {root, masks, status.st_mtim};
    git_each_listed(AT_FDCWD, root, note_mask, &checkout);
    if (may_change && checkout.has_racy_mask &&
        fs_check(rules, FS_WRITE, path, resolved).outcome == VERDICT_ALLOW)
        settle_index(&checkout, index);
    return checkout.has_mask;
}

static void add_checkout_of(const char *path, struct strvec *roots)
{
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, path);
    do {
        if (!path_up(folder) || strvec_has(roots, folder))
            return;
    } while (!fs_git_is_checkout(folder));
    strvec_add(roots, folder);
}

/* git takes settings from two sets of variables. One that the user has set is left alone. */
static void relax_comparison(const struct context *context, struct strvec *variables)
{
    if (!context_variable(context, "GIT_CONFIG_PARAMETERS"))
        strvec_add(variables,
                   "GIT_CONFIG_PARAMETERS='core.checkStat=minimal' 'core.trustCtime=false'");
    else if (!context_variable(context, "GIT_CONFIG_COUNT"))
        strvec_add_each(variables, "GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=core.checkStat",
                        "GIT_CONFIG_VALUE_0=minimal", "GIT_CONFIG_KEY_1=core.trustCtime",
                        "GIT_CONFIG_VALUE_1=false");
}

void tracked_masks_prepare(const struct ruleset *ruleset, const struct mounts *mounts,
                           bool may_change, struct strvec *variables)
{
    AUTO_STRVEC struct strvec masks = {0};
    AUTO_STRVEC struct strvec roots = {0};
    const char *project = ruleset->filesystem->project;
    bool tracked = false;
    for (const struct mount *mount = mounts->items; mount < mounts->items + mounts->count; mount++)
        if (mount->kind == MOUNT_HIDE_FILE && S_ISREG(mount->type) && project &&
            path_within(mount->path, project)) {
            strvec_add(&masks, mount->path);
            add_checkout_of(mount->path, &roots);
        }
    variables->failed |= masks.failed || roots.failed;
    if (!masks.count)
        return;
    qsort(masks.items, masks.count, sizeof *masks.items, compare_paths);
    for (size_t i = 0; i < roots.count; i++)
        tracked |= prepare_checkout(mounts->rules, roots.items[i], &masks, may_change);
    if (tracked)
        relax_comparison(&ruleset->context, variables);
}

void tracked_masks_warn_of_read_only(const struct mounts *mounts, const struct sink *sink)
{
    for (size_t i = 0; i < mounts->count; i++) {
        const struct mount *mount = &mounts->items[i];
        if (mount->kind != MOUNT_READ_ONLY || !mount->narrows || !S_ISREG(mount->type))
            continue;
        const struct fs_rule *deny = fs_denial(mounts->rules, FS_WRITE, mount->path, NULL);
        if (!deny || !(deny->flags & FS_SECRET) ||
            fs_denial(mounts->rules, FS_WRITE, mount->path, fs_history_at_start()))
            continue;
        sink_warn(sink,
                  "git can't update tracked files that match denyWrite \"%s\" in this run, and may "
                  "still report success; add %s to filesystem.exceptWrite if it is not a secret",
                  deny->source.text, mount->path);
        return;
    }
}
