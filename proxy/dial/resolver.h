/* Resolves names: first localhost and the hosts file, then DNS through a bounded cache that honours
 * TTLs. Concurrent requests for one name share a look-up.
 *
 * A query can't be withdrawn, so a look-up is charged to the client that began it until it ends,
 * even if nobody waits for it any more. A client may begin one only while it has fewer under way
 * than there are places free. So one alone gets half of the places, and leaves the rest. */
#pragma once

#include "policy/core/record.h"
#include "proxy/dial/hosts_file.h"
#include <sys/queue.h>

struct event_base;

/* The caller owns the struct and sets `event` and `client`. Each time a DNS reply arrives, the
 * resolver updates `answer` and activates the event. New addresses are appended, so earlier ones
 * keep their indexes. */
struct resolver_waiter {
    struct event *event;
    const char *client; /* of the service, and must outlive the resolver; NULL in a run */
    struct resolved answer;
    bool waiting;
    LIST_ENTRY(resolver_waiter) link;
};

/* The sink is warned of a client that meets its limit. Returns NULL if memory ran out. */
struct resolver *resolver_new(struct event_base *base, const struct sink *sink);
/* Every waiter must have finished or been cancelled. */
void resolver_free(struct resolver *resolver);

/* Resolves an IP address, localhost or a name in the hosts file. Returns false if DNS is needed. */
bool resolver_local(struct resolver *resolver, const struct host *name, struct resolved *answer);
/* The `index`th name to ask DNS for, with the search domains applied; false after the last. */
bool resolver_candidate(struct resolver *resolver, const struct host *name, size_t index,
                        struct host *candidate);
/* Starts or joins a look-up. If the answer is cached, it is complete on return. */
void resolver_ask(struct resolver *resolver, const struct host *name,
                  struct resolver_waiter *waiter);
/* Harmless if the waiter isn't waiting. */
void resolver_cancel(struct resolver_waiter *waiter);
