/* The HTTP server for /metrics and /healthz. It answers one request on each connection, and
 * borrows the loop, the stats and the configuration. */
#pragma once

#include "proxy/service/stats.h"

struct event_base;

/* Takes ownership of the listener, even if it fails. */
struct metrics_server *metrics_server_new(struct event_base *base, int listener,
                                          const struct stats *stats,
                                          const struct service_config *config, struct error *error);
void metrics_server_free(struct metrics_server *server);
/* Makes /healthz answer 503 from now on. */
void metrics_server_draining(struct metrics_server *server);
/* Leaves new requests to other workers. */
void metrics_server_stop_accepting(struct metrics_server *server);
bool metrics_server_busy(const struct metrics_server *server);
