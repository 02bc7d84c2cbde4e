/* Forwards ports of the sandbox's loopback to the same ports of the host's loopback, through the
 * proxy's checks. It borrows what it is given. */
#pragma once

#include "netns/linux/services.h"
#include <sys/queue.h>

/* `{0}` is an empty one. */
SLIST_HEAD(local_ports, local_port);

/* Adds a step to the set-up for each family. */
bool local_ports_add(struct local_ports *ports, struct services *services, uint16_t number,
                     struct error *error) MUST_USE;
/* The same once the command runs. A failure, such as a port that the command has, is a warning. */
void local_ports_add_late(struct local_ports *ports, struct services *services, uint16_t number);
void local_ports_free(struct local_ports *ports);
