/* Checks passwords on a thread, one at a time, so that the loop never waits for a hash. Once a
 * client's password has been seen, later checks are a comparison. It borrows the configuration. */
#pragma once

#include "proxy/auth_ops.h"
#include "proxy/service/config.h"
#include <sys/queue.h>

/* A place in the queue; `{0}` is none. */
struct auth_request {
    TAILQ_ENTRY(auth_request) link;
    struct session *session; /* NULL unless it is queued */
};

struct auth *auth_new(struct event_base *base, const struct service_config *config,
                      struct error *error);
void auth_free(struct auth *auth);

/* With ADMIT_LATER, `session` is resumed when there is news. */
enum admission auth_check(struct auth *auth, const struct client *client,
                          const struct credentials *credentials, struct auth_request *request,
                          struct session *session);
void auth_cancel(struct auth *auth, struct auth_request *request);
