/* The ports that a named sandbox has exposed, and which of them the user has yet to hear about.
 * `{0}` is an empty list. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"
#include <sys/queue.h>

struct open_port {
    LIST_ENTRY(open_port) link;
    uint16_t inner;
    bool announced;
    char url[96];
};

LIST_HEAD(open_ports, open_port);

/* Takes a NOTICE_EXPOSED. Returns NULL if memory ran out. */
struct open_port *open_ports_add(struct open_ports *ports, const struct record *notice);
void open_ports_remove(struct open_ports *ports, const char *url);
void open_ports_list(const struct open_ports *ports, struct strvec *urls);
void open_ports_clear(struct open_ports *ports);
