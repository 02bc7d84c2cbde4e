/* Exposed ports: listeners on the host whose connections are joined to the sandbox's loopback, in
 * whichever family the server there chose. It borrows what it is given. */
#pragma once

#include "netns/linux/services.h"
#include "netns/port_set.h"
#include "netns/ports.h"

#define EXPOSE_MOST_AUTOMATIC 64

/* Binds every port. If the sandbox shares the host's network, a port that maps to itself is only
 * checked to be free, since the command will bind it. */
struct exposure *exposure_new(const struct services *services, const struct port_maps *maps,
                              bool own_network, struct error *error);
/* For "auto": exposes these ports on 127.0.0.1, and withdraws those of earlier calls that are no
 * longer among them. Open connections go on. */
void exposure_follow(struct exposure *exposure, const struct port_set *listening);
void exposure_free(struct exposure *exposure);
