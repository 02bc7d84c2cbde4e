/* The host's side of an exposed port. */
#pragma once

#include "policy/core/record.h"
#include "policy/net/port_map.h"

/* Returns a socket that listens on the host's side, or -1. */
int port_map_listen(const struct port_map *map, struct error *error);
/* Likewise, but if the port can't be had, this takes a free one and stores it in `map`. */
int port_map_listen_or_move(struct port_map *map, struct error *error);
/* Sends NOTICE_EXPOSED or NOTICE_WITHDRAWN. */
void port_map_announce(const struct port_map *map, enum record_notice notice,
                       const struct sink *sink);
/* Refuses mappings that could loop when the command shares the host's network, such as 3000:3001
 * with 3001:3000. */
bool ports_fit_one_network(const struct port_maps *maps, struct error *error) MUST_USE;
