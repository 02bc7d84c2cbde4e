/* Asks Linux about the sockets of one network namespace: the one in which `fd`, a NETLINK_SOCK_DIAG
 * socket, was made. Nothing is connected to, and no call waits. Uses libc alone. */
#pragma once

#include "policy/net/host.h"

struct tcp_socket {
    struct address address;
    uint16_t port, peer_port;
    uint32_t inode;
    bool listening;
};

enum tcp_selection {
    TCP_LISTENERS,
    TCP_ALL, /* includes closed connections in TIME_WAIT, and takes milliseconds */
};

typedef void tcp_visitor(void *context, const struct tcp_socket *socket);

/* Returns a socket for this process's own network, or -1. */
int sock_diag_open(void);
/* Visits the sockets of both families. False if the kernel can't list them. */
bool sock_diag_each(int fd, enum tcp_selection selection, tcp_visitor *visit, void *context);

/* While subscribed, `fd` becomes readable when a TCP socket is closed, and is no use for questions.
 * Unsubscribing discards what has arrived. */
bool sock_diag_subscribe_to_closes(int fd) MUST_USE;
void sock_diag_unsubscribe(int fd);

struct socket_end {
    struct address address;
    uint16_t port;
};

/* Returns the inode of the TCP or UDP socket at `own` that talks to `peer`, or 0. */
uint32_t sock_diag_inode(int fd, int protocol, struct socket_end own, struct socket_end peer);
