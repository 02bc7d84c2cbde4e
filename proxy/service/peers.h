/* What a worker charges to a peer, which is a source address, before it knows the client.
 *
 * A connection is waiting from accept until its first request is admitted: while it is silent, in a
 * handshake, having its password checked or being refused. It then counts towards no client, since
 * anybody may claim a client's name, and not towards proxy.maxConnections. Instead it takes one of
 * the worker's places for waiting connections, and a peer may take one only while it holds fewer
 * than are free. So a flood leaves places for others.
 *
 * Work that may be wasted is charged to the peer too, in a token bucket for each kind. */
#pragma once

#include "proxy/service/config.h"
#include <sys/queue.h>

enum peer_cost {
    COST_HANDSHAKE, /* a TLS handshake that led to no admitted request */
    COST_PASSWORD,  /* hashing a password */
    COST_COUNT
};

struct peer {
    struct table_key key;
    struct address address;
    size_t connections, waiting;
    uint64_t paid_ms[COST_COUNT]; /* when its bucket will be full again */
    uint64_t password_turn;       /* for auth.c: when it last had a password hashed */
    TAILQ_ENTRY(peer) link;       /* among those with no connection */
};

/* Borrows the configuration. `workers` share its limit on connections, and this one has descriptors
 * for `capacity`. Returns NULL if memory ran out. */
struct peers *peers_new(const struct service_config *config, unsigned workers, uint64_t capacity);
/* Accepts NULL. */
void peers_free(struct peers *peers);

/* Counts a new, waiting connection. The result is valid until the matching peers_leave. Returns
 * NULL if the peer has its share already, or memory ran out. A load balancer speaks for many, so it
 * may take any place that is free. */
struct peer *peers_enter(struct peers *peers, const struct address *address, bool is_balancer);
/* One of the peer's connections has stopped waiting. */
void peers_admit(struct peers *peers, struct peer *peer);
void peers_leave(struct peers *peers, struct peer *peer, bool admitted);

bool peer_can_afford(const struct peer *peer, enum peer_cost cost, uint64_t now_ms);
void peer_charge(struct peer *peer, enum peer_cost cost, uint64_t now_ms);
void peer_refund(struct peer *peer, enum peer_cost cost);
