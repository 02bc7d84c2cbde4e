#include "policy/audit/log_file.h"

#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

int log_file_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    uint64_t fd;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        size_t length = strlen(folders[i]);
        if (text_starts(path, folders[i]) &&
            text_number(path + length, strlen(path + length), INT_MAX, &fd))
            return (int)fd;
    }
    if (text_equal(path, "/dev/stdout"))
        return STDOUT_FILENO;
    return text_equal(path, "/dev/stderr") ? STDERR_FILENO : -1;
}

/* A descriptor with FD_CLOEXEC can't have been inherited. It is one of picket's own, so refuse
 * it. */
static int dup_inherited(int fd)
{
    if (fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    errno = EBADF;
    return -1;
}

int log_file_open(const char *path, int access, struct error *error)
{
    int given = log_file_descriptor(path);
    int flags = access | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    int fd = given >= 0 ? dup_inherited(given) : open(path, flags, 0600);
    if (fd < 0 && errno == EBADF)
        error_set(error, "can't write to %s: descriptor %d is not open for writing", path, given);
    else if (fd < 0 && errno == ENXIO)
        error_set(error, "can't write to %s: nothing reads from it; start the reader first", path);
    else if (fd < 0)
        error_set_errno(error, "can't write to %s", path);
    return fd;
}
