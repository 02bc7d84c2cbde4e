/* The ports that --port exposes, parsed. The caller owns the list; `{0}` is an empty one. */
#pragma once

#include "base/strvec.h"
#include "policy/net/host.h"

#define PORTS_MAX 1024

struct port_map {
    struct address address; /* on the host */
    uint16_t outer, inner;
};

struct port_maps {
    struct port_map *items;
    size_t count;
};

/* Each of `specs`, which may be NULL, is [ADDR:][OUTER:]INNER, where a port may be a range. A
 * repeated entry counts once. The list is to be freed also after a failure. */
bool ports_parse(struct port_maps *maps, const struct strvec *specs, struct error *error) MUST_USE;
void ports_free(struct port_maps *maps);

bool ports_has_inner(const struct port_maps *maps, uint16_t port);
/* Formats the host's side as ADDR:PORT. */
void port_map_format(const struct port_map *map, char out[ENDPOINT_TEXT_SIZE]);
/* Returns a socket that listens on the host's side, or -1. */
int port_map_listen(const struct port_map *map, struct error *error);
/* Refuses mappings that could loop when the command shares the host's network, such as 3000:3001
 * with 3001:3000. */
bool ports_fit_one_network(const struct port_maps *maps, struct error *error) MUST_USE;
