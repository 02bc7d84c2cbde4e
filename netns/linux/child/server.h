/* All that the proxy's process serves: the proxy, the sockets inside the sandbox's network, exposed
 * ports and host-loopback ports. It gets its sockets from netns/socket_server.h, in the init. It
 * borrows what it is given, and every ruleset until it is freed. */
#pragma once

#include "netns/linux/child/run_ca.h"
#include "netns/linux/child_protocol.h"
#include "netns/linux/client_names.h"

struct event_base;
struct flush_limits;

struct server_options {
    const struct child_start *start;
    const struct ruleset *ruleset;
    const struct sink *sink;
    struct run_ca *ca;
    int sockets; /* the channel to the init, which the server takes over */
    name_owner *name_owner;
    /* One of these is called, once, unless the sandbox ends first. */
    void (*ready)(void *argument, uint16_t http_port, uint16_t socks_port);
    void (*failed)(void *argument, const struct error *error);
    void *argument;
};

/* Binds the exposed ports, opens the files and libraries that the policy needs, and confines this
 * process. That is done before `ready` lets the command start. */
struct server *server_new(struct event_base *base, const struct server_options *options,
                          struct error *error);
/* For later connections and look-ups. Opens the host-loopback ports that are new. */
void server_set_ruleset(struct server *server, const struct ruleset *ruleset);
/* Reports on the ports that the command missed, and then does as proxy_flush. */
bool server_flush(struct server *server, const struct flush_limits *limits);
/* As bridge_look_for_servers. */
void server_look_for_servers(struct server *server);
void server_free(struct server *server);
