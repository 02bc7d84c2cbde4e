#include "netns/linux/protocol.h"

#include <netinet/in.h>
#include <stddef.h>
#include <sys/socket.h>

#include <linux/netlink.h>

const struct socket_shape *socket_shape_of(unsigned kind)
{
    static const struct socket_shape shapes[SOCKET_KIND_COUNT] = {
        [SOCKET_TCP4] = {AF_INET, SOCK_STREAM, IPPROTO_TCP},
        [SOCKET_TCP6] = {AF_INET6, SOCK_STREAM, IPPROTO_TCP},
        [SOCKET_UDP4] = {AF_INET, SOCK_DGRAM, IPPROTO_UDP},
        [SOCKET_ROUTE] = {AF_NETLINK, SOCK_RAW, NETLINK_ROUTE},
        [SOCKET_NETFILTER] = {AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER},
        [SOCKET_DIAG] = {AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG},
    };
    return kind < SOCKET_KIND_COUNT ? &shapes[kind] : NULL;
}
