/* Checks passwords on a thread, one at a time, so that the event loop never waits for a hash. Once
 * a client has given its correct password, later checks only compare with that. It borrows the
 * configuration. */
#pragma once

#include "proxy/auth_ops.h"
#include "proxy/service/config.h"
#include <sys/queue.h>

/* An entry in the queue of sessions that wait for a check. `{0}` is not queued. */
struct auth_request {
    TAILQ_ENTRY(auth_request) link;
    struct session *session; /* NULL unless it is queued */
};

struct auth *auth_new(struct event_base *base, const struct service_config *config,
                      struct error *error);
void auth_free(struct auth *auth);

/* After ADMIT_LATER, `session` is resumed when a check finishes, and must then call this again. */
enum admission auth_check(struct auth *auth, const struct client *client,
                          const struct credentials *credentials, struct auth_request *request,
                          struct session *session);
void auth_cancel(struct auth *auth, struct auth_request *request);
