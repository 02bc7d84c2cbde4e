/* What the two ends of the bridge say to each other. The init only makes sockets, and the host
 * binds and configures them: a socket stays in the network in which it was made, and the host,
 * which owns the sandbox's user namespace, has the privileges there that the init lacks. */
#pragma once

#include <stdint.h>

enum bridge_message {
    BRIDGE_MAKE,   /* to the init: a socket_kind as u8 */
    BRIDGE_SOCKET, /* to the host, one for each BRIDGE_MAKE, in order: 0 and a socket, or errno */
    BRIDGE_READY,  /* to the init: the command's variables, as a strvec */
};

/* The most requests that may be outstanding. This many always fit in the channel's buffer, so
 * neither end blocks. */
#define BRIDGE_WINDOW 32

enum socket_kind {
    SOCKET_TCP4,
    SOCKET_TCP6,
    SOCKET_UDP4,
    SOCKET_ROUTE,
    SOCKET_NETFILTER,
    SOCKET_DIAG,
    SOCKET_KIND_COUNT
};

struct socket_shape {
    int family, type, protocol;
};

/* NULL if there is no such kind. */
const struct socket_shape *socket_shape_of(unsigned kind);
