/* The nftables rules that bring the sandbox's connections to one listener. For IPv4, in the words
 * of `nft`, on the NAT output hook:
 *
 *     ip daddr 127.0.0.0/8 accept
 *     ip daddr 198.18.0.1 accept
 *     [ip daddr 198.18.0.0/15] meta l4proto tcp redirect to :REDIRECT_PORT
 *     [log group 1]
 *     meta l4proto tcp redirect to :CLOSED_PORT
 *     drop
 *
 * The rules don't confine the command. Its network has no route out, with or without them. */
#pragma once

#include "policy/net/host.h"

#define REDIRECT_LOG_GROUP 1

struct redirect {
    uint16_t port4, port6; /* the listeners' loopback ports; `port6` is 0 for IPv4 only */
    bool every_address;    /* if false, connect() fails for all but the fake addresses */
    bool log;              /* send the packets that aren't redirected to NFLOG */
    bool replaces;         /* rules have been installed before */
};

/* Installs all the rules or none. `fd` is a netfilter socket in the sandbox's network. A failure
 * sets errno. */
bool redirect_install(int fd, const struct redirect *redirect) MUST_USE;
/* Exempts loopback traffic from the connection tracking that the redirect turns on. This is a
 * separate batch because it needs a kernel module that the redirect doesn't. With `log`, the resets
 * by which loopback refuses connections go to NFLOG. */
bool redirect_untrack_loopback(int fd, bool ipv6, bool log) MUST_USE;
/* Gets the original destination of a redirected connection. */
bool redirect_origin(int client, sa_family_t family, struct address *address, uint16_t *port)
    MUST_USE;
