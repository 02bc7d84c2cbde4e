#include "launcher/init/broker/opening.h"

#include "base/fd.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* open ignores any other flag, but openat2 would refuse it. */
#define KNOWN_FLAGS                                                                                \
    (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_SYNC | O_DIRECT | O_NOFOLLOW |          \
     O_NOATIME | O_TMPFILE)
#define FEW_DESCRIPTORS 64

bool open_flags_create(int flags)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
}

/* The kernel gives out the lowest free number, so one probe settles nearly every call. */
int opening_check_room(const struct notification *call, struct opening *opening)
{
    struct rlimit limit;
    if (prlimit(call->thread, RLIMIT_NOFILE, NULL, &limit) != 0 || limit.rlim_cur > INT_MAX)
        return 0;
    int end = (int)limit.rlim_cur;
    opening->near_limit =
        end <= FEW_DESCRIPTORS || notify_has_descriptor(call, end - FEW_DESCRIPTORS);
    if (!opening->near_limit)
        return 0;
    for (int fd = end - 1; fd >= 0; fd--)
        if (!notify_has_descriptor(call, fd))
            return 0;
    return EMFILE;
}

/* ftruncate needs a descriptor that is open for writing. */
static bool truncates_last(const struct opening *opening)
{
    int access = opening->flags & O_ACCMODE;
    return opening->near_limit && opening->flags & O_TRUNC &&
           (access == O_WRONLY || access == O_RDWR);
}

static int open_with(int folder, const char *name, const struct opening *opening, int more)
{
    int flags = (opening->flags & KNOWN_FLAGS) | more | O_LARGEFILE | O_NOCTTY | O_CLOEXEC;
    struct open_how how = {.flags = (unsigned)(truncates_last(opening) ? flags & ~O_TRUNC : flags),
                           .mode = open_flags_create(flags) ? opening->mode & ALLPERMS : 0,
                           .resolve = opening->resolve};
    return (int)syscall(SYS_openat2, folder, name, &how, sizeof how);
}

int opening_create(int folder, const char *name, const struct opening *opening, int *fd)
{
    *fd = open_with(folder, name, opening, O_EXCL | (opening->flags & O_NONBLOCK));
    return *fd < 0 ? errno : 0;
}

/* The caller is never given a folder or a device, because the descriptor belongs to the host's
 * mounts, which are writable. */
int opening_try(int folder, const char *name, struct opening *opening, int *fd)
{
    struct stat status;
    AUTO_FD int file = open_with(folder, name, opening, O_NONBLOCK);
    if (file < 0 || fstat(file, &status) != 0)
        return errno;
    opening->is_fifo = S_ISFIFO(status.st_mode);
    if (!S_ISREG(status.st_mode) && !opening->is_fifo)
        return EACCES;
    if (!(opening->flags & O_NONBLOCK) && fcntl(file, F_SETFL, opening->flags & KNOWN_FLAGS) != 0)
        return errno;
    *fd = fd_take(&file);
    return 0;
}

bool opening_would_block(const struct opening *opening, int result)
{
    return (result == ENXIO || result == EWOULDBLOCK) && !(opening->flags & O_NONBLOCK);
}

/* The broker closes its own copy before it answers. While that is open, the file can't be executed,
 * its locks outlast the caller's close, and a FIFO has an extra reader or writer. */
int opening_hand_over(const struct notification *call, const struct opening *opening, int fd)
{
    int number = notify_install_descriptor(call, fd, opening->flags & O_CLOEXEC);
    bool failed =
        number < 0 || (truncates_last(opening) && !opening->is_fifo && ftruncate(fd, 0) != 0);
    int cause = errno;
    fd_close(&fd);
    return failed ? cause : notify_answer_value(call, number);
}
