#include "launcher/init/sandbox_view.h"

#include "base/fd.h"
#include "base/linux/capabilities.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define MASK_FLAGS (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC)

/* CAP_DAC_READ_SEARCH is kept so that the command can't blind us by closing a folder with chmod. */
bool sandbox_view_enter(struct sandbox_view *view, int mount_namespace, struct error *error)
{
    AUTO_FD int descriptors = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FD int owner = ioctl(mount_namespace, NS_GET_USERNS);
    view->host_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return (descriptors >= 0 && owner >= 0 && view->host_root >= 0 &&
            setns(owner, CLONE_NEWUSER) == 0 && setns(mount_namespace, CLONE_NEWNS) == 0 &&
            fchdir(descriptors) == 0 &&
            capabilities_drop(1U << CAP_SYS_ADMIN | 1U << CAP_DAC_READ_SEARCH)) ||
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

/* Until the second step the file reads as empty. If the host replaces it again in between, the
 * remount finds no mask there, and the caller hears of the new file. */
static bool mask_file(int fd, const char *path)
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
    ok = S_ISDIR(inside.st_mode) ? mount_on(fd, "tmpfs", "tmpfs", MASK_FLAGS, "mode=0")
                                 : mask_file(fd, path);
    return ok || errno == ENOENT ||
           fail_errno(error, "the run was ended, because %s changed and can't be hidden", path);
}
