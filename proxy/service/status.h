/* The HTTP server for /metrics and /healthz. It answers one request on each connection, and
 * borrows the loop, the ledger and the settings. */
#pragma once

#include "proxy/service/ledger.h"

struct event_base;

/* Owns the listener, also on failure. */
struct status *status_new(struct event_base *base, int listener, const struct ledger *ledger,
                          const struct settings *settings, struct error *error);
void status_free(struct status *status);
/* From now on /healthz says 503. */
void status_draining(struct status *status);
/* Leaves new requests to other workers. */
void status_stop_accepting(struct status *status);
bool status_busy(const struct status *status);
