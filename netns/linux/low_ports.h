/* Lets the command, which has no capabilities, listen on a privileged port that is exposed. */
#pragma once

#include "netns/linux/services.h"
#include "netns/port_plan.h"

struct low_ports {
    const struct sink *sink;
    uint16_t lowest;
};

/* Adds a step to the set-up if an inner port is below 1024. It borrows its arguments. */
bool low_ports_open(struct low_ports *ports, struct services *services,
                    const struct port_plan *port_plan, struct error *error) MUST_USE;
