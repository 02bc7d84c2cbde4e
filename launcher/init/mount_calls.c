#include "launcher/init/mount_calls.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The C library and the kernel's headers disagree about who declares AT_RECURSIVE. */
#define WITH_SUBMOUNTS 0x8000

int mount_clone(int folder, const char *path)
{
    return (int)syscall(SYS_open_tree, folder, path,
                        OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | WITH_SUBMOUNTS | AT_EMPTY_PATH);
}

bool mount_attach(int clone, int target)
{
    return syscall(SYS_move_mount, clone, "", target, "",
                   MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

static bool set_attributes(int mount, int flags, struct mount_attr attributes)
{
    return syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | flags, &attributes,
                   sizeof attributes) == 0;
}

bool mount_restrict(int clone)
{
    return set_attributes(
        clone, WITH_SUBMOUNTS,
        (struct mount_attr){.attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV});
}

bool mount_set_read_only(int mount, bool read_only)
{
    return set_attributes(mount, 0,
                          read_only ? (struct mount_attr){.attr_set = MOUNT_ATTR_RDONLY}
                                    : (struct mount_attr){.attr_clr = MOUNT_ATTR_RDONLY});
}

int mount_open_path(int folder, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}
