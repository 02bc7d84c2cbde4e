#include "launcher/linux/mount_plan.h"

#include "base/path.h"
#include "base/text.h"
#include "launcher/linux/kernel.h"

/* For more grants than this, it pays to give the init a view of the host's root to take them from.
 * The view can't be unmounted there, so it is then hidden like any denied folder. */
#define FEW_GRANTS 32
#define HOST_VIEW "/dev/shm/.host"
/* Holds the files that picket supplies, at their own paths, until the init has mounted them. */
#define SUPPLIED_FILES "/dev/shm/.supplied"
/* bubblewrap accepts at most 9,000. */
#define MOST_ARGUMENTS 8800

struct mount_plan {
    const struct mounts *mounts;
    bool *late; /* for each mount, whether the init makes it */
    bool any_late, needs_host_view;
};

void mount_plan_add_step(struct buffer *steps, enum lockdown_step step, const char *path)
{
    buffer_add_u8(steps, (uint8_t)step);
    buffer_add_string(steps, path);
}

static bool shows_host(const struct mount *mount)
{
    return mount->kind == MOUNT_READ_ONLY && !mount->narrows;
}

static bool holds_any(const struct mount *mount, const struct strvec *words)
{
    for (size_t i = 0; i < words->count; i++)
        if (words->items[i][0] == '/' && path_within(words->items[i], mount->path))
            return true;
    return false;
}

/* Whether the init could make this mount only from a view of the host's root. */
static bool is_grant(const struct mount_plan *plan, size_t i)
{
    const struct mount *mount = &plan->mounts->items[i];
    return plan->late[i] && shows_host(mount) && !plan->late[mount->parent];
}

/* The init enters the working directory before it mounts, so that grant is bubblewrap's. */
static void choose_late_mounts(struct mount_plan *plan, const char *cwd, const struct strvec *files)
{
    const struct mount *items = plan->mounts->items;
    size_t count = plan->mounts->count, grants = 0;
    for (size_t i = 1; i < count; i++)
        plan->late[i] = (items[i].narrows || shows_host(&items[i])) && !holds_any(&items[i], files);
    for (size_t i = count; i-- > 1;)
        plan->late[items[i].parent] &= plan->late[i];
    for (size_t i = 1; i < count; i++)
        grants += is_grant(plan, i);
    plan->needs_host_view = grants > FEW_GRANTS;
    for (size_t i = 1; i < count; i++) {
        if (is_grant(plan, i) && (!plan->needs_host_view || path_within(cwd, items[i].path) ||
                                  !mount_is_sealed(&items[items[i].parent])))
            plan->late[i] = false;
        plan->any_late |= plan->late[i];
    }
}

static enum lockdown_step step_of(const struct mount *mount)
{
    if (mount->kind == MOUNT_READ_ONLY)
        return mount->narrows ? STEP_READ_ONLY : STEP_SHOW;
    if (mount->kind == MOUNT_PIN)
        return STEP_PIN;
    return mount->holds_others ? STEP_HIDE_AROUND : STEP_HIDE;
}

static void add_late_steps(const struct mount_plan *plan, struct buffer *steps)
{
    const struct mount *items = plan->mounts->items;
    const char *source = NULL;
    if (plan->needs_host_view) {
        mount_plan_add_step(steps, STEP_SOURCE_ROOT, HOST_VIEW);
        mount_plan_add_step(steps, STEP_HIDE, HOST_VIEW);
        source = "/";
    }
    for (size_t i = 0; i < plan->mounts->count; i++) {
        if (!plan->late[i])
            continue;
        enum lockdown_step step = step_of(&items[i]);
        if (step == STEP_HIDE_AROUND && !(source && path_within(items[i].path, source)))
            mount_plan_add_step(steps, STEP_SOURCE, source = items[i].path);
        mount_plan_add_step(steps, step, items[i].path);
    }
}

/* A folder that bubblewrap sealed would stay read-only for good in the init's namespace, where the
 * mask keeper has to change it. */
static void seal_folders(const struct mount_plan *plan, struct mount_args *args,
                         struct buffer *steps)
{
    for (size_t i = 0; i < plan->mounts->count; i++) {
        const struct mount *mount = &plan->mounts->items[i];
        if (!mount_is_sealed(mount) || (plan->late[i] && !mount->holds_others))
            continue;
        if (!plan->any_late)
            strvec_add_each(&args->words, "--remount-ro", mount->path);
        else if (mount->kind == MOUNT_HIDE_FOLDER && mount->holds_others)
            mount_plan_add_step(steps, STEP_SEAL_HIDDEN, mount->path);
        else
            mount_plan_add_step(steps, STEP_SEAL, mount->path);
    }
    mount_args_seal_dev(args, plan->mounts);
}

/* bubblewrap deletes the file behind --ro-bind-data, and the kernel mounts nothing from or on a
 * deleted file. A nested sandbox often does both, with /etc/resolv.conf. */
static void add_files_for_nesting(const struct strvec *files, struct mount_args *args,
                                  struct buffer *steps)
{
    strvec_add_each(&args->words, "--tmpfs", SUPPLIED_FILES);
    mount_plan_add_step(steps, STEP_SOURCE_ROOT, SUPPLIED_FILES);
    mount_plan_add_step(steps, STEP_HIDE, SUPPLIED_FILES);
    for (size_t i = 0; i < files->count; i++) {
        if (!text_equal(files->items[i], "--ro-bind-data")) {
            strvec_add(&args->words, files->items[i]);
            continue;
        }
        const char *fd = files->items[++i], *path = files->items[++i];
        strvec_add_each(&args->words, "--file", fd);
        strvec_printf(&args->words, SUPPLIED_FILES "%s", path);
        mount_plan_add_step(steps, STEP_SHOW, path);
    }
}

bool mount_plan_write(const struct mounts *mounts, const char *cwd, uint64_t tmp_size,
                      struct mount_args *args, struct buffer *steps, struct error *error)
{
    AUTO_STRVEC struct strvec files = args->words;
    AUTO_FREE bool *late = calloc(mounts->count + 1, sizeof *late);
    struct mount_plan plan = {mounts, late};
    args->words = (struct strvec){0};
    if (!late || files.failed)
        return fail_memory(error);
    bool init_mounts = kernel_lets_init_mount(), nests = init_mounts && mounts->nests;
    if (init_mounts)
        choose_late_mounts(&plan, cwd, &files);
    plan.needs_host_view &= plan.any_late;
    plan.any_late |= nests;
    if (plan.any_late)
        strvec_add_each(&args->words, "--cap-add", "CAP_SYS_ADMIN");
    for (size_t i = 0; i < mounts->count; i++)
        if (!late[i])
            mount_args_add(args, &mounts->items[i], tmp_size, plan.any_late);
    if (plan.needs_host_view)
        strvec_add_each(&args->words, "--ro-bind", "/", HOST_VIEW);
    if (nests)
        add_files_for_nesting(&files, args, steps);
    for (size_t i = 0; !nests && i < files.count; i++)
        strvec_add(&args->words, files.items[i]);
    add_late_steps(&plan, steps);
    seal_folders(&plan, args, steps);
    if (nests)
        mount_plan_add_step(steps, STEP_SHARE, "/");
    return args->words.count <= MOST_ARGUMENTS ||
           fail(error,
                "the filesystem rules need %zu mounts, more than bubblewrap can make; write "
                "rules for folders in place of the files in them",
                mounts->count);
}
