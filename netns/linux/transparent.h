/* Transparent mode: clients that ignore the proxy variables get a fake address for an allowed
 * name, and their connections are redirected to the proxy. It borrows what it is given. */
#pragma once

#include "netns/linux/services.h"
#include "netns/port_plan.h"

struct transparent *transparent_new(const struct port_plan *port_plan, struct services *services,
                                    struct error *error);
/* Adds its steps to the set-up. */
bool transparent_start(struct transparent *transparent, struct error *error) MUST_USE;
/* Reads the last of the kernel's log, once the sandbox has ended. `transparent` may be NULL. */
void transparent_finish(struct transparent *transparent);
/* Call this when the services have new rules, which may allow addresses. It takes NULL too. */
void transparent_update(struct transparent *transparent);
void transparent_free(struct transparent *transparent);
