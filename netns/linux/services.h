/* What the parts of the proxy's process share. child/server.c owns it, and outlives them. */
#pragma once

#include "netns/linux/setup.h"
#include "policy/net/net_rules.h"
#include "proxy/proxy.h"

struct services {
    struct event_base *base;
    const struct ruleset *ruleset;
    const struct sink *sink;
    struct proxy *proxy;
    struct socket_client *socket_client;
    struct exposure *exposure;
    struct port_watch *port_watch; /* may be NULL */
    struct client_names *client_names;
    struct setup setup;
};
