#include "proxy/io/sockets.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

int socket_accept(int listener, struct sockaddr_storage *peer)
{
    socklen_t size = sizeof *peer;
    return accept4(listener, (struct sockaddr *)peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

size_t socket_unsent(int fd)
{
    int size = 0;
    return ioctl(fd, SIOCOUTQNSD, &size) == 0 && size > 0 ? (size_t)size : 0;
}

ssize_t socket_send_last(int fd, const void *bytes, size_t size)
{
    return send(fd, bytes, size, MSG_MORE);
}

void socket_acknowledge(int fd)
{
    const int on = 1;
    (void)setsockopt(fd, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
}

void socket_stop_pacing(int fd)
{
    static const char unpaced[] = "reno";
    (void)setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, unpaced, sizeof unpaced - 1);
}

void socket_tune_listener(int fd, bool local)
{
    const int off = 0;
    socket_no_delay(fd);
    /* Delay the ACK of a request, so that it can go in the same packet as the reply. */
    (void)setsockopt(fd, IPPROTO_TCP, TCP_QUICKACK, &off, sizeof off);
    if (local)
        socket_stop_pacing(fd);
}
