#include "proxy/tls/tcp_pair.h"

#include "base/fd.h"
#include "proxy/io/sockets.h"
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

#define ARRIVAL_MS 100
#define STRANGERS_MOST 8192

static int listen_on_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    AUTO_FD int fd = fd_socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(fd, SOMAXCONN) != 0)
        return -1;
    return fd_take(&fd);
}

static bool name_of(int fd, struct sockaddr_in *address)
{
    socklen_t size = sizeof *address;
    return getsockname(fd, (struct sockaddr *)address, &size) == 0;
}

/* Accepts the connection from `expected`. Any local program can connect to the listener too, so
 * other connections are closed. */
static int accept_from(int listener, const struct sockaddr_in *expected)
{
    for (int i = 0; i < STRANGERS_MOST; i++) {
        struct pollfd ready = {.fd = listener, .events = POLLIN};
        if (poll(&ready, 1, ARRIVAL_MS) == 0)
            break;
        struct sockaddr_storage from = {0};
        struct sockaddr_in peer;
        AUTO_FD int fd = socket_accept(listener, &from);
        if (fd < 0 && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
            return -1;
        memcpy(&peer, &from, sizeof peer);
        if (fd >= 0 && peer.sin_port == expected->sin_port &&
            peer.sin_addr.s_addr == expected->sin_addr.s_addr)
            return fd_take(&fd);
    }
    errno = ETIMEDOUT;
    return -1;
}

static bool without_delay(int fd)
{
    return fd_set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
}

bool tcp_pair(int *listener, int pair[2])
{
    struct sockaddr_in address = {0};
    if (*listener < 0)
        *listener = listen_on_loopback();
    if (*listener < 0 || !name_of(*listener, &address))
        return false;
    AUTO_FD int near = fd_socket(AF_INET, SOCK_STREAM, 0);
    if (near < 0 ||
        (connect(near, (struct sockaddr *)&address, sizeof address) != 0 && errno != EINPROGRESS) ||
        !name_of(near, &address))
        return false;
    AUTO_FD int far = accept_from(*listener, &address);
    if (far < 0 || !without_delay(near) || !without_delay(far))
        return false;
    pair[0] = fd_take(&near);
    pair[1] = fd_take(&far);
    return true;
}
