/* Checks passwords on a thread, one at a time, so that the loop never waits for a hash. Once a
 * client's password has been seen, later checks are a comparison. It borrows the settings. */
#pragma once

#include "proxy/gate.h"
#include "proxy/service/settings.h"
#include <sys/queue.h>

/* A place in the queue; `{0}` is none. */
struct check {
    TAILQ_ENTRY(check) link;
    struct session *session; /* NULL unless it is queued */
};

struct checker *checker_new(struct event_base *base, const struct settings *settings,
                            struct error *error);
void checker_free(struct checker *checker);

/* With ADMIT_LATER, `session` is resumed when there is news. */
enum admission checker_check(struct checker *checker, const struct client *client,
                             const struct credentials *credentials, struct check *check,
                             struct session *session);
void checker_cancel(struct checker *checker, struct check *check);
