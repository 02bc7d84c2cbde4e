/* The secrets of the clients' policies. The master reads them before it forks the workers, runs
 * the commands that have ttlSeconds again, and sends each new value down the workers' channels.
 *
 * A client proves who it is to the proxy, so its placeholder need not be hidden or handed out. It
 * is `picket-NAME-placeholder` on every replica and after every reload. */
#pragma once

#include "proxy/service/config.h"

struct worker_pool;

/* Fills in the secrets of each of the configuration's policies, and waits for their commands.
 * Values of `old`, which may be NULL, go on being masked. */
bool client_secrets_read(struct service_config *config, const struct service_config *old,
                         const struct context *context, const struct sink *sink,
                         struct error *error) MUST_USE;

struct renewal_options {
    struct worker_pool *pool;
    const unsigned *generation; /* of the workers that have this configuration */
    const struct context *context;
    const struct sink *sink;
};

/* Starts renewing. It borrows its arguments. The caller frees `*list`, also after a failure, and
 * only in the master, since that ends the commands that are running. */
struct renewal;
bool client_secrets_start_renewal(struct renewal **list, const struct service_config *config,
                                  struct renewal_options options, struct error *error) MUST_USE;
void client_secrets_stop_renewal(struct renewal *list);

/* What follows WORKER_CMD_SECRET on a worker's channel. Only `size` bytes of the value are sent. */
struct secret_update {
    uint32_t policy, secret, size; /* the first two are positions in their lists */
    char value[SECRET_MAX_BYTES + 1];
};

struct secret_inbox {
    bool open; /* the caller sets it on WORKER_CMD_SECRET */
    size_t received;
    struct secret_update update;
};

/* For a worker whose channel is readable while the inbox is open. Reads more of the update, and
 * once it is whole applies it and closes the inbox. */
void client_secrets_receive(struct secret_inbox *inbox, int channel,
                            const struct service_config *config, const struct sink *sink);
