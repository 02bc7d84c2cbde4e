/* Exposed ports: listeners on the host whose connections are joined to the sandbox's loopback, in
 * whichever family the server there chose. It borrows what it is given. */
#pragma once

#include "netns/linux/services.h"
#include "netns/ports.h"

/* Binds every port. If the sandbox shares the host's network, a port that maps to itself is only
 * checked to be free, since the command will bind it. */
struct exposure *exposure_new(const struct services *services, const struct port_maps *maps,
                              bool own_network, struct error *error);
void exposure_free(struct exposure *exposure);
