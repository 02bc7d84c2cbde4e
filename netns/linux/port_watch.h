/* Notices where the sandbox's loopback was mistaken for the host's, in either direction: a client
 * that wanted a server of the host's, and a server that no -p exposes.
 *
 * A refused connection alone proves nothing, since a script that waits for its own server makes
 * many. So a port is reported only if the host was listening on it, and the sandbox was never seen
 * to use it. A server is reported only if nothing in the sandbox was seen to connect to it. Both
 * are known only at the end, but a monitor is told after a few seconds. Under "auto", it has each
 * server exposed instead. It borrows what it is given. */
#pragma once

#include "netns/linux/services.h"
#include "netns/port_plan.h"

/* `diag` is a sock_diag socket in the sandbox's network. Returns NULL if memory ran out. The other
 * functions take NULL too. */
struct port_watch *port_watch_new(const struct services *services,
                                  const struct port_plan *port_plan, int diag);
void port_watch_free(struct port_watch *watch);

/* Call this when picket's own listeners in the sandbox are open and the command has yet to start,
 * so that "auto" never exposes those. It reports a fallback if "auto" can't work. */
bool port_watch_begin(const struct services *services, const struct port_plan *port_plan,
                      struct error *error) MUST_USE;
/* As bridge_look_for_servers. */
void port_watch_look(struct port_watch *watch);
/* The sandbox's loopback has refused a connection to this port. */
void port_watch_refused(struct port_watch *watch, uint16_t port);
/* Reports what is left to report. Call it once the sandbox has ended. */
void port_watch_finish(struct port_watch *watch);
