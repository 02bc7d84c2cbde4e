#include "netns/binding.h"

#include "base/fd.h"
#include "proxy/io/sockets.h"
#include <errno.h>
#include <netinet/in.h>
#include <unistd.h>

/* The kernel caps this at somaxconn. */
#define BACKLOG 4096

struct address loopback_address(sa_family_t family)
{
    return family == AF_INET ? (struct address){AF_INET, {127, 0, 0, 1}}
                             : (struct address){AF_INET6, {[15] = 1}};
}

bool bind_to(int fd, const struct address *address, uint16_t port)
{
    struct sockaddr_storage storage;
    socklen_t size = address_to_socket(address, port, &storage);
    if (address->family == AF_INET6 && !fd_set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1))
        return false;
    return bind(fd, (struct sockaddr *)&storage, size) == 0;
}

bool listen_on(int fd, const struct address *address, uint16_t port)
{
    if (address_is_loopback(address))
        socket_stop_pacing(fd);
    /* Without SO_REUSEADDR, the last run's connections in TIME_WAIT would keep the port busy for a
     * minute. */
    return fd_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) && bind_to(fd, address, port) &&
           listen(fd, BACKLOG) == 0;
}

bool bound_address(int fd, struct address *address, uint16_t *port)
{
    struct sockaddr_storage storage;
    socklen_t size = sizeof storage;
    if (getsockname(fd, (struct sockaddr *)&storage, &size) != 0)
        return false;
    errno = EAFNOSUPPORT;
    return address_from_socket(address, port, (struct sockaddr *)&storage);
}

void close_with_reset(int fd)
{
    socket_reset_on_close(fd);
    close(fd);
}
