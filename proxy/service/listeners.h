/* The service's listening sockets. The master keeps them all open, so that connections wait in the
 * backlog instead of failing while a worker is replaced. `{0}` is an empty set. */
#pragma once

#include "policy/net/host.h"
#include "proxy/service/service.h"

#define LISTENER_LIMIT 16

struct service_listener {
    struct endpoint endpoint; /* an address, and the port that was bound */
    unsigned socket_count;
    int sockets[SERVICE_WORKER_LIMIT]; /* one for each worker */
};

struct listeners {
    struct service_listener proxy[LISTENER_LIMIT];
    size_t count;
    struct service_listener metrics; /* its port is 0 if there is none */
};

/* Parses the addresses without binding them. */
bool listeners_parse(struct listeners *listeners, const struct service_options *options,
                     struct error *error) MUST_USE;
/* The first proxy address that other hosts could reach, or NULL. */
const struct endpoint *listeners_exposed(const struct listeners *listeners);
bool listeners_bind(struct listeners *listeners, const struct service_options *options,
                    struct error *error) MUST_USE;

/* Moves one worker's socket out of the set. */
int listener_take(struct service_listener *listener, unsigned worker);
void listeners_close(struct listeners *listeners);
