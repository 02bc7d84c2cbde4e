/* What the service needs of each platform. */
#pragma once

#include "policy/core/record.h"
#include <sys/types.h>

/* Whether sockets that share a port by SO_REUSEPORT each get a share of the connections. */
bool platform_spreads_connections(void);
/* How many processors this process may use. */
unsigned platform_processors(void);

/* For the master. Changes user and group, and drops every privilege but one: where the platform
 * allows, it keeps the right to read any file, so that a reload can read a key that root owns. */
bool platform_become(uid_t user, gid_t group, struct error *error) MUST_USE;
/* For a master that holds secrets. */
bool platform_forbid_dumps(void) MUST_USE;
/* For a worker. Drops all privileges, and forbids writing files and running programs. Whatever the
 * system can't enforce is reported through sink_fallback. */
bool platform_confine(const struct sink *sink, struct error *error) MUST_USE;
