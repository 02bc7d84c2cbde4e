/* A run's network on macOS: the proxy on the host's loopback, behind a password since every user of
 * the machine can reach it, and the exposed ports. It borrows what it is given. */
#pragma once

#include "launcher/sandbox.h"
#include "netns/port_plan.h"

struct gateway *gateway_new(struct event_base *base, const struct ruleset *ruleset,
                            const struct sandbox_options *options, const struct sink *sink,
                            struct error *error);
/* With the ports on which the proxy does listen. */
const struct port_plan *gateway_port_plan(const struct gateway *gateway);
/* Adds the variables that lead to the proxy, and puts a ProxyCommand for ssh in `folder`. */
bool gateway_announce(const struct gateway *gateway, const char *folder, struct strvec *variables,
                      struct error *error) MUST_USE;
/* As proxy_settle. */
void gateway_settle(struct gateway *gateway, unsigned ms);
void gateway_free(struct gateway *gateway);
