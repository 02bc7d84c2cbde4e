/* A run's network on macOS: the proxy on the host's loopback, behind a password since every user of
 * the machine can reach it, and the exposed ports. It borrows what it is given. */
#pragma once

#include "launcher/sandbox.h"
#include "netns/port_plan.h"

struct network *network_new(struct event_base *base, const struct ruleset *ruleset,
                            const struct sandbox_options *options, const struct sink *sink,
                            struct error *error);
/* The port plan, with the ports that the proxy actually got. */
const struct port_plan *network_port_plan(const struct network *network);
/* Adds the variables that lead to the proxy, and puts the run's CA and a ProxyCommand for ssh in
 * `folder`. */
bool network_announce(const struct network *network, const char *folder, struct strvec *variables,
                      struct error *error) MUST_USE;
/* As sandbox_set_secret. */
void network_set_secret(struct network *network, const char *name, const char *value);
/* As proxy_flush. */
bool network_flush(struct network *network, const struct flush_limits *limits);
void network_free(struct network *network);
