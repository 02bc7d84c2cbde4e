#include "launcher/init/late_mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The C library and the kernel's headers disagree about who declares these. */
#define ATTRIBUTE_READ_ONLY 0x1
#define ATTRIBUTE_NO_DEVICES 0x4
#define WITH_SUBMOUNTS 0x8000

struct mount_attributes {
    uint64_t set, clear, propagation, user_namespace;
};

static bool bind_read_only(const char *source, const char *path)
{
    struct mount_attributes attributes = {.set = ATTRIBUTE_READ_ONLY | ATTRIBUTE_NO_DEVICES};
    return mount(source, path, NULL, MS_BIND | MS_REC, NULL) == 0 &&
           syscall(SYS_mount_setattr, AT_FDCWD, path, WITH_SUBMOUNTS, &attributes,
                   sizeof attributes) == 0;
}

static bool make_mount(enum lockdown_step step, const char *path)
{
    switch (step) {
    case STEP_HIDE_FILE:
        return bind_read_only("/dev/null", path);
    case STEP_HIDE_FOLDER:
        return mount("tmpfs", path, "tmpfs", MS_RDONLY | MS_NOSUID | MS_NODEV, "mode=0") == 0;
    case STEP_READ_ONLY:
        return bind_read_only(path, path);
    default:
        return mount(path, path, NULL, MS_BIND | MS_REC, NULL) == 0;
    }
}

bool late_mounts_make(struct cursor steps, struct error *error)
{
    char folder[PATH_MAX];
    bool unshared = false;
    for (enum lockdown_step step; (step = cursor_u8(&steps)) != STEP_END;) {
        const char *path = cursor_string(&steps);
        if (!path || step >= STEP_LET_WRITE)
            continue;
        /* bubblewrap's mount namespace may belong to a user namespace above ours. */
        if (!unshared && unshare(CLONE_NEWNS) != 0)
            return fail_errno(error, "can't make a mount namespace for the denied paths");
        unshared = true;
        if (!make_mount(step, path) && errno != ENOENT)
            return fail_errno(error, "can't protect %s with a mount", path);
    }
    /* A new mount may cover the working directory, which would still lead to what lies beneath. */
    return !unshared || (getcwd(folder, sizeof folder) && chdir(folder) == 0) ||
           fail_errno(error, "can't enter the working directory");
}
