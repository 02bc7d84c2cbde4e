#include "proxy/io/sockets.h"

#include "base/fd.h"

int socket_accept(int listener, struct sockaddr_storage *peer)
{
    socklen_t size = sizeof *peer;
    int fd = accept(listener, (struct sockaddr *)peer, &size);
    if (fd >= 0 && !(fd_close_on_exec(fd, true) && fd_nonblocking(fd)))
        fd_close(&fd);
    return fd;
}

size_t socket_unsent(int fd)
{
    int unsent = 0;
    socklen_t size = sizeof unsent;
    if (getsockopt(fd, SOL_SOCKET, SO_NWRITE, &unsent, &size) != 0 || unsent < 0)
        return 0;
    return (size_t)unsent;
}

ssize_t socket_send_last(int fd, const void *bytes, size_t size)
{
    return send(fd, bytes, size, 0);
}

void socket_acknowledge(int fd)
{
    (void)fd;
}

void socket_stop_pacing(int fd)
{
    (void)fd;
}

void socket_tune_listener(int fd, bool local)
{
    (void)local;
    socket_no_delay(fd);
}
