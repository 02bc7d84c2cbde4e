/* The nftables rules that bring the sandbox's connections to one listener. For IPv4, in the words
 * of `nft`, on the NAT output hook:
 *
 *     ip daddr 127.0.0.0/8 accept
 *     ip daddr 198.18.0.1 accept
 *     [ip daddr 198.18.0.0/15] meta l4proto tcp redirect to :DOOR
 *     [log group 1]
 *     meta l4proto tcp redirect to :CLOSED
 *     drop
 *
 * They serve the command and don't confine it: the network has no way out, whatever they say. */
#pragma once

#include "policy/net/host.h"

#define REDIRECT_LOG_GROUP 1

struct redirect {
    uint16_t port4,
        port6;          /* ports of the loopback addresses; without `redirect_port6`, IPv4 alone */
    bool every_address; /* and not only the fakes: the rest fail in connect() */
    bool log;           /* what is not sent to a redirect port */
};

/* All or nothing. `fd` is a netfilter socket of that network; the cause is left in errno. */
bool redirect_install(int fd, const struct redirect *redirect) MUST_USE;
/* Spares traffic within loopback the connection tracking that the redirect has switched on. A
 * batch of its own, because it needs a module that the redirect doesn't. */
bool redirect_untrack_loopback(int fd, bool ipv6) MUST_USE;
/* What the client of a redirected connection dialled. */
bool redirect_origin(int client, sa_family_t family, struct address *address, uint16_t *port)
    MUST_USE;
