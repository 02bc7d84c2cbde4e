#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

/* On macOS the hard limit is infinite, and some releases refuse that value as the soft limit. */
#define MACOS_OPEN_FILES 10240

void fd_close(int *fd)
{
    if (*fd < 0)
        return;
    int code = errno;
    close(fd_take(fd));
    errno = code;
}

int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

bool fd_nonblocking(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && fcntl(fd, F_SETFL, flags | O_NONBLOCK) == 0;
}

bool fd_close_on_exec(int fd, bool on)
{
    return fcntl(fd, F_SETFD, on ? FD_CLOEXEC : 0) == 0;
}

bool fd_set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

bool fd_write_all(int fd, const void *bytes, size_t size)
{
    const char *at = bytes;
    while (size) {
        ssize_t written = write(fd, at, size);
        if (written >= 0) {
            at += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            struct pollfd wait = {.fd = fd, .events = POLLOUT};
            if (poll(&wait, 1, -1) < 0 && errno != EINTR)
                return false;
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

uint64_t fd_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 0;
}

void fd_raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) != 0 &&
        limit.rlim_cur < MACOS_OPEN_FILES)
        (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){MACOS_OPEN_FILES, limit.rlim_max});
}

size_t fd_atomic_lines(const char *lines, size_t size)
{
    size_t piece = 0;
    for (size_t i = 0; i < size && (i < PIPE_BUF || !piece); i++)
        if (lines[i] == '\n')
            piece = i + 1;
    return piece ? piece : size;
}
