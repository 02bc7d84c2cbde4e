/* What each port of the sandbox's loopback is used for, worked out from the policy and the flags
 * before anything is bound. The caller owns the struct, and must free it even after a failure. */
#pragma once

#include "netns/bridge.h"
#include "netns/ports.h"
#include "policy/net/net_rules.h"

struct port_plan {
    enum net_mode mode;
    struct port_maps exposed;
    bool exposed_elsewhere;    /* another program binds the ports, so `exposed` is empty */
    uint16_t local[PORTS_MAX]; /* the ports that are forwarded to the host's loopback */
    size_t local_count;
    uint16_t http_port, socks_port; /* 0 where the policy leaves the choice to us */
};

/* Warns about settings that conflict or have no effect. */
bool port_plan_make(struct port_plan *port_plan, const struct ruleset *ruleset,
                    const struct bridge_options *options, const struct sink *sink,
                    struct error *error) MUST_USE;
void port_plan_free(struct port_plan *port_plan);
/* Makes `fd` listen on a port of `address` that the user's servers won't need. Returns the port, or
 * 0 with errno set. */
uint16_t port_plan_listen_spare(const struct port_plan *port_plan, int fd,
                                const struct address *address);
