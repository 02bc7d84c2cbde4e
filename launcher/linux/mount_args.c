#include "launcher/linux/mount_args.h"

#include "base/fd.h"
#include "base/text.h"
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

static const struct form {
    const char *label;
    const char *option;
    bool binds;
    bool sealed;
} forms[] = {
    [MOUNT_DEV] = {"minimal devices", "--dev"},
    [MOUNT_HOST_DEV] = {"host devices", "--dev-bind", .binds = true},
    [MOUNT_PROC] = {"own processes", "--proc"},
    [MOUNT_SCRATCH] = {"private", "--tmpfs"},
    [MOUNT_EMPTY] = {"empty", "--tmpfs", .sealed = true},
    [MOUNT_DEVICE] = {"device", "--dev-bind", .binds = true},
    [MOUNT_HIDE_FILE] = {"hidden", "--ro-bind"},
    [MOUNT_HIDE_FOLDER] = {"hidden", "--tmpfs", .sealed = true},
    [MOUNT_LINK] = {"link", "--symlink"},
    [MOUNT_FOLDER] = {"empty", "--dir"},
    [MOUNT_READ_ONLY] = {"read-only", "--ro-bind", .binds = true},
    [MOUNT_WRITABLE] = {"writable", "--bind", .binds = true},
    [MOUNT_PIN] = {"pinned", "--bind", .binds = true},
};

bool mount_is_sealed(const struct mount *mount)
{
    return forms[mount->kind].sealed;
}

static void add_options(struct strvec *arguments, const struct mount *mount, uint64_t size,
                        bool init_seals)
{
    if (mount->kind == MOUNT_HIDE_FOLDER)
        strvec_add_each(arguments, "--perms",
                        !mount->holds_others ? "0000"
                        : init_seals         ? "0711"
                                             : "0111");
    if (mount->kind != MOUNT_SCRATCH)
        return;
    strvec_add_each(arguments, "--perms", "1777");
    if (size) {
        strvec_add(arguments, "--size");
        strvec_printf(arguments, "%" PRIu64, size);
    }
}

/* An empty file that nobody may open. bubblewrap uses up a descriptor for each. */
static bool add_empty_mask(struct mount_args *args, const char *path)
{
    struct error ignored;
    if (args->mask_count == MOUNT_ARGS_MAX_MASKS)
        return false;
    int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || (uint64_t)fd > fd_limit() / 2) {
        fd_close(&fd);
        return false;
    }
    args->mask_count++;
    args->words.failed |= !mount_args_add_file(args, fd, "0000", path, &ignored);
    return true;
}

/* The last resort for a hidden file is /dev/null on a nodev mount, which even root can't open. */
void mount_args_add(struct mount_args *args, const struct mount *mount, uint64_t tmp_size,
                    bool init_seals)
{
    struct strvec *arguments = &args->words;
    const struct form *form = &forms[mount->kind];
    char target[PATH_MAX] = "/dev/null";
    if (mount->replaced || (mount->kind == MOUNT_EMPTY && text_equal(mount->path, "/")))
        return;
    if (mount->kind == MOUNT_HIDE_FILE && add_empty_mask(args, mount->path))
        return;
    if (mount->kind == MOUNT_LINK) {
        ssize_t length = readlink(mount->path, target, sizeof target - 1);
        if (length <= 0)
            return;
        target[length] = '\0';
    }
    add_options(arguments, mount, tmp_size, init_seals);
    /* A grant may have gone by the time bubblewrap looks. */
    bool optional = mount->kind == MOUNT_READ_ONLY && !mount->narrows;
    strvec_add(arguments, optional ? "--ro-bind-try" : form->option);
    if (form->binds || mount->kind == MOUNT_LINK || mount->kind == MOUNT_HIDE_FILE)
        strvec_add(arguments, form->binds ? mount->path : target);
    strvec_add(arguments, mount->path);
}

bool mount_args_pass_fd(struct mount_args *args, int fd, struct error *error)
{
    if (args->fd_count == MOUNT_ARGS_MAX_FDS + args->mask_count) {
        close(fd);
        return fail(error, "the sandbox needs more than %d descriptors", MOUNT_ARGS_MAX_FDS);
    }
    args->fds[args->fd_count++] = fd;
    return true;
}

bool mount_args_add_file(struct mount_args *args, int fd, const char *mode, const char *path,
                         struct error *error)
{
    strvec_add_each(&args->words, "--perms", mode, "--ro-bind-data");
    strvec_printf(&args->words, "%d", fd);
    strvec_add(&args->words, path);
    return fd >= 0 && mount_args_pass_fd(args, fd, error);
}

/* If /dev/shm is a separate mount, /dev is made read-only so as not to be an unlimited tmpfs. */
void mount_args_seal_dev(struct mount_args *args, const struct mounts *mounts)
{
    bool minimal_dev = false;
    for (const struct mount *mount = mounts->items; mount < mounts->items + mounts->count;
         mount++) {
        minimal_dev |= mount->kind == MOUNT_DEV;
        if (minimal_dev && mount->kind == MOUNT_SCRATCH && text_equal(mount->path, "/dev/shm"))
            strvec_add_each(&args->words, "--remount-ro", "/dev");
    }
}

void mount_args_close_fds(struct mount_args *args)
{
    while (args->fd_count)
        fd_close(&args->fds[--args->fd_count]);
}

const char *mount_label(enum mount_kind kind)
{
    return forms[kind].label;
}
