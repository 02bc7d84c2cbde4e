#include "netns/linux/client_names.h"

#include "base/clock.h"
#include "netns/binding.h"
#include "netns/linux/redirect.h"
#include <netinet/in.h>

#define SEARCHES_PER_SECOND 20

static bool may_search(struct client_names *names)
{
    uint64_t second = clock_ms() / 1000;
    if (second != names->second)
        names->searches = 0;
    names->second = second;
    return names->diag >= 0 && names->searches++ < SEARCHES_PER_SECOND;
}

static const char *find_name(struct client_names *names, int protocol,
                             const struct sockaddr *client, struct socket_end dialled)
{
    struct socket_end own;
    if (!address_from_socket(&own.address, &own.port, client))
        return NULL;
    uint32_t inode = sock_diag_inode(names->diag, protocol, own, dialled);
    return inode && names->name_owner(names->argument, inode, names->name) ? names->name : NULL;
}

const char *client_name_of_connection(struct client_names *names, int fd)
{
    struct sockaddr_storage client;
    socklen_t size = sizeof client;
    struct socket_end dialled, origin;
    if (!may_search(names) || getpeername(fd, (struct sockaddr *)&client, &size) != 0 ||
        !bound_address(fd, &dialled.address, &dialled.port))
        return NULL;
    if (redirect_origin(fd, dialled.address.family, &origin.address, &origin.port))
        dialled = origin;
    return find_name(names, IPPROTO_TCP, (struct sockaddr *)&client, dialled);
}

const char *client_name_of_datagram(struct client_names *names, int fd,
                                    const struct sockaddr *client)
{
    struct socket_end dialled;
    if (!may_search(names) || !bound_address(fd, &dialled.address, &dialled.port))
        return NULL;
    return find_name(names, IPPROTO_UDP, client, dialled);
}
