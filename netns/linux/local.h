/* Forwards ports of the sandbox's loopback to the same ports of the host's loopback, through the
 * proxy's checks. It borrows what it is given. */
#pragma once

#include "netns/linux/services.h"
#include "netns/port_plan.h"

struct local_ports *local_ports_new(struct services *services, const struct port_plan *port_plan,
                                    struct error *error);
void local_ports_free(struct local_ports *ports);
