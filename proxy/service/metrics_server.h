/* The HTTP server for /metrics and /healthz. It answers one request on each connection, and
 * borrows the loop, the stats and the configuration. */
#pragma once

#include "proxy/service/stats.h"

struct event_base;

/* Owns the listener, also on failure. */
struct metrics_server *metrics_server_new(struct event_base *base, int listener,
                                          const struct stats *stats,
                                          const struct service_config *config, struct error *error);
void metrics_server_free(struct metrics_server *server);
/* From now on /healthz says 503. */
void metrics_server_draining(struct metrics_server *server);
/* Leaves new requests to other workers. */
void metrics_server_stop_accepting(struct metrics_server *server);
bool metrics_server_busy(const struct metrics_server *server);
