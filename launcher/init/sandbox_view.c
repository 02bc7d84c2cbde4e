#include "launcher/init/sandbox_view.h"

#include "base/fd.h"
#include "base/linux/capabilities.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/mount_calls.h"
#include "launcher/init/stand_in.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define MASK_FLAGS (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC)

/* In the workshop. */
#define STORE "/proc"
#define STAND_IN STORE "/mask"
#define NEW_MOUNT_POINT ".picket-refresh"

static bool enter_sandbox(const struct sandbox_view *view)
{
    return setns(view->sandbox, CLONE_NEWNS) == 0 && fchdir(view->descriptors) == 0;
}

static bool enter_workshop(const struct sandbox_view *view)
{
    return setns(view->workshop, CLONE_NEWNS) == 0;
}

/* The process must not go on in the wrong namespace, where every path would look unmasked. The init
 * ends the run when it dies. */
static void leave_workshop(const struct sandbox_view *view)
{
    int code = errno;
    if (!enter_sandbox(view))
        abort();
    errno = code;
}

/* CAP_DAC_READ_SEARCH is kept so that the command can't blind us by closing a folder with chmod,
 * CAP_DAC_OVERRIDE for making mount points in hidden folders, and CAP_SYS_CHROOT for setns. */
bool sandbox_view_enter(struct sandbox_view *view, int mount_namespace, struct error *error)
{
    AUTO_FD int owner = ioctl(mount_namespace, NS_GET_USERNS);
    view->sandbox = mount_namespace;
    view->descriptors = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    view->host_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool ok = view->descriptors >= 0 && owner >= 0 && view->host_root >= 0 &&
              setns(owner, CLONE_NEWUSER) == 0 && unshare(CLONE_NEWNS) == 0;
    view->workshop = ok ? open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC) : -1;
    umask(0);
    return (view->workshop >= 0 && enter_sandbox(view) &&
            capabilities_drop(1U << CAP_SYS_ADMIN | 1U << CAP_SYS_CHROOT | 1U << CAP_DAC_OVERRIDE |
                              1U << CAP_DAC_READ_SEARCH)) ||
           fail_errno(error, "can't enter the sandbox's mount namespace");
}

/* The working directory is /proc/self/fd, so the mount lands on the very file that was checked. */
static bool mount_on(int fd, const char *source, const char *type, unsigned long flags,
                     const char *options)
{
    char name[16];
    text_format(name, sizeof name, "%d", fd);
    return mount(source, name, type, flags, options) == 0;
}

/* The store is closed only after the mask is in place, since unmounting takes a while. */
static bool mask_with_stand_in(const struct sandbox_view *view, int fd, const struct stat *status)
{
    bool stored = enter_workshop(view) && stand_in_open_store(STORE);
    AUTO_FD int mask =
        stored && stand_in_make(STAND_IN, status) ? mount_clone(AT_FDCWD, STAND_IN) : -1;
    leave_workshop(view);
    bool masked = mask >= 0 && mount_restrict(mask) && mount_attach(mask, fd);
    bool closed = stored && enter_workshop(view) && stand_in_close_store(STORE);
    leave_workshop(view);
    return masked && closed;
}

/* For a kernel without the newer mount calls. Until the second step the file reads as empty. If the
 * host replaces it again in between, the remount finds no mask there, and the caller hears of the
 * new file. */
static bool mask_with_device(int fd, const char *path)
{
    struct stat status;
    if (!mount_on(fd, "/dev/null", NULL, MS_BIND, NULL))
        return false;
    AUTO_FD int mask = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (mask < 0 || fstat(mask, &status) != 0)
        return false;
    return !S_ISCHR(status.st_mode) ||
           mount_on(mask, NULL, NULL, MS_REMOUNT | MS_BIND | MASK_FLAGS, NULL) || errno == EINVAL;
}

/* The errors for a path that has gone, or that the command can't reach either. */
static bool is_out_of_reach(int code)
{
    return code == ENOENT || code == ENOTDIR || code == ELOOP || code == EACCES || code == ESTALE;
}

bool sandbox_view_hide(const struct sandbox_view *view, const char *path, struct error *error)
{
    struct stat inside, outside;
    AUTO_FD int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    bool ok = fd >= 0 && fstat(fd, &inside) == 0 &&
              fstatat(view->host_root, path + 1, &outside, AT_SYMLINK_NOFOLLOW) == 0;
    if (!ok)
        return is_out_of_reach(errno) || fail_errno(error, "can't check that %s is hidden", path);
    if (inside.st_dev != outside.st_dev || inside.st_ino != outside.st_ino ||
        S_ISLNK(inside.st_mode))
        return true;
    ok = S_ISDIR(inside.st_mode)
             ? mount_on(fd, "tmpfs", "tmpfs", MASK_FLAGS, "mode=0")
             : mask_with_stand_in(view, fd, &inside) || mask_with_device(fd, path);
    return ok || errno == ENOENT ||
           fail_errno(error, "the run was ended, because %s changed and can't be hidden", path);
}

static int clone_host_file(const struct sandbox_view *view, const char *path)
{
    struct stat status;
    AUTO_FD int file = enter_workshop(view) ? mount_open_path(AT_FDCWD, path) : -1;
    int clone = -1;
    if (file >= 0 && fstat(file, &status) == 0) {
        errno = ENOENT;
        clone = S_ISREG(status.st_mode) ? mount_clone(file, "") : -1;
    }
    leave_workshop(view);
    return clone;
}

/* The old mount can't be covered, as its file is deleted, nor removed without showing the empty
 * mount point. So the new one is made beside it and renamed over it, which the kernel allows from
 * another mount namespace. */
static bool replace_mount(const struct sandbox_view *view, int clone, const char *path)
{
    char parent[PATH_MAX];
    text_copy(parent, sizeof parent, path);
    path_up(parent);
    AUTO_FD int folder = mount_open_path(AT_FDCWD, parent);
    AUTO_FD int writable = folder < 0 ? -1 : mount_clone(folder, "");
    if (writable < 0 || !mount_set_read_only(writable, false) ||
        mknodat(writable, NEW_MOUNT_POINT, S_IFREG | 0444, 0) != 0)
        return false;
    AUTO_FD int target = mount_open_path(folder, NEW_MOUNT_POINT);
    bool ok = target >= 0 && mount_attach(clone, target);
    ok = enter_workshop(view) && ok &&
         renameat(writable, NEW_MOUNT_POINT, writable, path_base(path)) == 0;
    int code = errno;
    if (!ok)
        (void)unlinkat(writable, NEW_MOUNT_POINT, 0);
    errno = code;
    leave_workshop(view);
    return ok;
}

/* Whether the folder that holds the path is the host's own, which must never be written to. */
static bool is_in_hosts_folder(const struct sandbox_view *view, const char *path)
{
    char parent[PATH_MAX];
    struct stat inside, outside;
    text_copy(parent, sizeof parent, path);
    path_up(parent);
    return lstat(parent, &inside) != 0 ||
           fstatat(view->host_root, parent + 1, &outside, AT_EMPTY_PATH) != 0 ||
           inside.st_dev == outside.st_dev;
}

bool sandbox_view_refresh(const struct sandbox_view *view, const char *path, struct error *error)
{
    struct stat inside, outside;
    if (fstatat(view->host_root, path + 1, &outside, AT_SYMLINK_NOFOLLOW) != 0 ||
        (lstat(path, &inside) == 0 && inside.st_dev == outside.st_dev &&
         inside.st_ino == outside.st_ino) ||
        is_in_hosts_folder(view, path))
        return true;
    AUTO_FD int clone = clone_host_file(view, path);
    return (clone >= 0 && mount_restrict(clone) && replace_mount(view, clone, path)) ||
           is_out_of_reach(errno) ||
           fail_errno(error, "%s was replaced, but the command still sees the old file", path);
}
