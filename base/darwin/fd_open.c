/* macOS has no flags for these, so the descriptors are changed once they exist. */
#include "base/fd.h"

#include <sys/socket.h>
#include <unistd.h>

static bool prepare_socket(int fd)
{
    return fd_close_on_exec(fd, true) && fd_nonblocking(fd) &&
           fd_set_option(fd, SOL_SOCKET, SO_NOSIGPIPE, 1);
}

static bool close_pair(int pair[2])
{
    fd_close(&pair[0]);
    fd_close(&pair[1]);
    return false;
}

int fd_socket(int family, int type, int protocol)
{
    int fd = socket(family, type, protocol);
    if (fd >= 0 && !prepare_socket(fd))
        fd_close(&fd);
    return fd;
}

bool fd_socket_pair(int type, int pair[2])
{
    return socketpair(AF_UNIX, type, 0, pair) == 0 &&
           ((prepare_socket(pair[0]) && prepare_socket(pair[1])) || close_pair(pair));
}

bool fd_pipe(int pair[2])
{
    return pipe(pair) == 0 &&
           ((fd_close_on_exec(pair[0], true) && fd_close_on_exec(pair[1], true)) ||
            close_pair(pair));
}
