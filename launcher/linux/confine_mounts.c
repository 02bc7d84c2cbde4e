/* Hands each settled mount to bubblewrap, or to the init. */
#include "launcher/linux/confine_parts.h"

#include "base/fd.h"
#include "base/text.h"
#include "launcher/linux/confine_exec.h"
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* bubblewrap reads the whole mount table again for each bind, and takes 9,000 arguments. */
#define FEW_MOUNTS 16
#define MOST_ARGUMENTS 8800

static const struct form {
    const char *label;
    const char *option;
    bool binds;
    bool sealed; /* made read-only, once all that goes into it is there */
    enum lockdown_step late;
} forms[] = {
    [MOUNT_DEV] = {"minimal devices", "--dev"},
    [MOUNT_HOST_DEV] = {"host devices", "--dev-bind", .binds = true},
    [MOUNT_PROC] = {"own processes", "--proc"},
    [MOUNT_SCRATCH] = {"private", "--tmpfs"},
    [MOUNT_EMPTY] = {"empty", "--tmpfs", .sealed = true},
    [MOUNT_DEVICE] = {"device", "--dev-bind", .binds = true},
    [MOUNT_HIDE_FILE] = {"hidden", "--ro-bind", .late = STEP_HIDE_FILE},
    [MOUNT_HIDE_FOLDER] = {"hidden", "--tmpfs", .sealed = true, .late = STEP_HIDE_FOLDER},
    [MOUNT_LINK] = {"link", "--symlink"},
    [MOUNT_FOLDER] = {"empty", "--dir"},
    [MOUNT_READ_ONLY] = {"read-only", "--ro-bind", .binds = true, .late = STEP_READ_ONLY},
    [MOUNT_WRITABLE] = {"writable", "--bind", .binds = true},
    [MOUNT_PIN] = {"pinned", "--bind", .binds = true, .late = STEP_PIN},
};

static bool can_wait(const struct mount *mount)
{
    return mount->narrows && !mount->holds_others;
}

static void add_options(struct confine *confine, const struct mount *mount)
{
    struct strvec *arguments = &confine->handoff.arguments;
    uint64_t size = confine->ruleset->policy->limits.tmp_size.value;
    if (mount->kind == MOUNT_HIDE_FOLDER)
        strvec_add_each(arguments, "--perms", mount->holds_others ? "0111" : "0000");
    if (mount->kind != MOUNT_SCRATCH)
        return;
    strvec_add_each(arguments, "--perms", "1777");
    if (size && !confine->options.unsized) {
        strvec_add(arguments, "--size");
        strvec_printf(arguments, "%" PRIu64, size);
    }
}

/* A device on a mount that allows none can't be opened, even by root. */
static void add_mount(struct confine *confine, const struct mount *mount)
{
    struct strvec *arguments = &confine->handoff.arguments;
    const struct form *form = &forms[mount->kind];
    char target[PATH_MAX] = "/dev/null";
    if (mount->kind == MOUNT_EMPTY && text_equal(mount->path, "/"))
        return;
    if (mount->kind == MOUNT_LINK) {
        ssize_t length = readlink(mount->path, target, sizeof target - 1);
        if (length <= 0)
            return;
        target[length] = '\0';
    }
    add_options(confine, mount);
    strvec_add(arguments, form->option);
    if (form->binds || mount->kind == MOUNT_LINK || mount->kind == MOUNT_HIDE_FILE)
        strvec_add(arguments, form->binds ? mount->path : target);
    strvec_add(arguments, mount->path);
}

static bool add_bridge_file(struct confine *confine, const struct bridge_file *file,
                            struct error *error)
{
    struct strvec *arguments = &confine->handoff.arguments;
    if (mounts_show(&confine->mounts, file->path) && access(file->path, F_OK) != 0) {
        sink_debug(confine->sink, "the host has no %s to replace", file->path);
        return true;
    }
    AUTO_FD int fd = memfd_create("picket", MFD_CLOEXEC);
    if (fd < 0 || !fd_write_all(fd, file->contents, strlen(file->contents)) ||
        lseek(fd, 0, SEEK_SET) != 0)
        return fail_errno(error, "can't prepare the sandbox's %s", file->path);
    strvec_add_each(arguments, "--perms", "0644", "--ro-bind-data");
    strvec_printf(arguments, "%d", fd);
    strvec_add(arguments, file->path);
    return confine_pass_fd(confine, fd_take(&fd), error);
}

static bool init_should_mount(const struct mounts *mounts)
{
    size_t count = 0;
    for (size_t i = 0; i < mounts->count; i++)
        count += can_wait(&mounts->items[i]);
    return count > FEW_MOUNTS && kernel_lets_init_mount();
}

/* Where /dev/shm is a mount apart, /dev must not serve as a second, unlimited one. */
static void seal(struct confine *confine, bool late)
{
    const struct mounts *mounts = &confine->mounts;
    bool minimal_dev = false;
    for (const struct mount *mount = mounts->items; mount < mounts->items + mounts->count;
         mount++) {
        minimal_dev |= mount->kind == MOUNT_DEV;
        if (forms[mount->kind].sealed && !(late && can_wait(mount)))
            strvec_add_each(&confine->handoff.arguments, "--remount-ro", mount->path);
        if (minimal_dev && mount->kind == MOUNT_SCRATCH && text_equal(mount->path, "/dev/shm"))
            strvec_add_each(&confine->handoff.arguments, "--remount-ro", "/dev");
    }
}

bool confine_write_mounts(struct confine *confine, struct error *error)
{
    const struct mounts *mounts = &confine->mounts;
    struct strvec *arguments = &confine->handoff.arguments;
    bool late = init_should_mount(mounts);
    if (late)
        strvec_add_each(arguments, "--cap-add", "CAP_SYS_ADMIN");
    for (const struct mount *mount = mounts->items; mount < mounts->items + mounts->count;
         mount++) {
        if (late && can_wait(mount))
            confine_add_step(confine, forms[mount->kind].late, mount->path);
        else
            add_mount(confine, mount);
    }
    strvec_add_each(arguments, "--perms", "0700", "--dir", RUNTIME_FOLDER);
    for (size_t i = 0; i < confine->options.file_count; i++)
        if (!add_bridge_file(confine, &confine->options.files[i], error))
            return false;
    if (!confine_provide_ssh(confine, error))
        return false;
    seal(confine, late);
    if (arguments->count > MOST_ARGUMENTS)
        return fail(error,
                    "the filesystem rules need %zu mounts, more than bubblewrap can make; write "
                    "rules for folders in place of the files in them",
                    mounts->count);
    return true;
}

void confine_describe_mounts(const struct confine *confine, struct buffer *out)
{
    const struct mounts *mounts = &confine->mounts;
    for (size_t i = 0; i < mounts->count + confine->options.file_count; i++) {
        bool own = i < mounts->count;
        buffer_printf(out, "  %-16s", own ? forms[mounts->items[i].kind].label : "replaced");
        text_add_printable(out, own ? mounts->items[i].path
                                    : confine->options.files[i - mounts->count].path);
        buffer_add_char(out, '\n');
    }
}
