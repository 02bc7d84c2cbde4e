/* Which port of the sandbox's loopback serves what, settled from the policy and the flags before
 * anything is bound. The caller owns the struct, and frees it also after a failure. */
#pragma once

#include "netns/bridge.h"
#include "netns/ports.h"
#include "policy/net/net_rules.h"

struct port_plan {
    enum net_mode mode;
    struct port_maps exposed;
    uint16_t local[PORTS_MAX]; /* those that lead to the host's loopback */
    size_t local_count;
    uint16_t http_port, socks_port; /* 0 where the policy leaves the choice to us */
};

/* Warns of whatever can't work as it is written. */
bool port_plan_make(struct port_plan *port_plan, const struct ruleset *ruleset,
                    const struct bridge_options *options, const struct sink *sink,
                    struct error *error) MUST_USE;
void port_plan_free(struct port_plan *port_plan);
/* Binds a listener of ours to a port of `address` that no server of the user's will want, and gives
 * the port. 0, with the cause in errno, on failure. */
uint16_t port_plan_listen_spare(const struct port_plan *port_plan, int fd,
                                const struct address *address);
