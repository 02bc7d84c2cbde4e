/* Checks passwords on a thread, one at a time, so that the event loop never waits for a hash. Once
 * a client has given its correct password, later checks only compare with that. Each hash is
 * charged to the peer that asked for it, and peers take turns, so that guesses from one can't keep
 * another waiting. It borrows the configuration. */
#pragma once

#include "proxy/auth_ops.h"
#include "proxy/service/peers.h"
#include <sys/queue.h>

/* An entry in the queue of sessions that wait for a check. The caller zeroes it and sets `peer`. */
struct auth_request {
    TAILQ_ENTRY(auth_request) link;
    struct peer *peer;
    const struct client *client;
    struct session *session; /* NULL unless it is queued */
};

struct auth *auth_new(struct event_base *base, const struct service_config *config,
                      struct error *error);
void auth_free(struct auth *auth);

/* After ADMIT_LATER, `session` is resumed when a check finishes, and must then call this again.
 * ADMIT_BUSY means that the peer has had too many passwords hashed, or that no thread can start. */
enum admission auth_check(struct auth *auth, const struct client *client,
                          const struct credentials *credentials, struct auth_request *request,
                          struct session *session);
void auth_cancel(struct auth *auth, struct auth_request *request);
