#include "proxy/service/peers.h"

enum {
    EXTRA_PLACES = 1024, /* besides the worker's share of proxy.maxConnections */
    BURST = 256,         /* waiting connections that are no sign of a flood */
    IDLE_PEERS_MOST = 4096,
    BUCKET_MS = 10000,
};

/* How long a bucket takes to earn one back. */
static const uint64_t cost_ms[COST_COUNT] = {[COST_HANDSHAKE] = 50, [COST_PASSWORD] = 1000};

struct peers {
    const struct service_config *config;
    uint64_t places, waiting;
    uint64_t capacity, connections;
    struct table table;
    TAILQ_HEAD(, peer) idle; /* kept for their buckets; the longest idle first */
    size_t idle_count;
};

struct peers *peers_new(const struct service_config *config, unsigned workers, uint64_t capacity)
{
    struct peers *peers = malloc(sizeof *peers);
    if (!peers)
        return NULL;
    *peers = (struct peers){.config = config,
                            .places = config->quota.connections / workers + EXTRA_PLACES,
                            .capacity = capacity};
    TAILQ_INIT(&peers->idle);
    return peers;
}

void peers_free(struct peers *peers)
{
    if (!peers)
        return;
    for (size_t i = 0; i < peers->table.capacity; i++)
        free(peers->table.items[i]);
    table_free(&peers->table);
    free(peers);
}

static struct table_key key_of(const struct address *address)
{
    return (struct table_key){address->bytes, address->family == AF_INET ? 4 : 16};
}

static struct peer *add_peer(struct peers *peers, const struct address *address)
{
    struct peer *peer = calloc(1, sizeof *peer);
    if (!peer)
        return NULL;
    peer->address = *address;
    peer->key = key_of(&peer->address);
    if (table_add(&peers->table, &peer->key))
        return peer;
    free(peer);
    return NULL;
}

/* Past a burst, a peer is also held to the descriptors that are free, and to what its clients could
 * ever have admitted. */
static bool has_its_share(const struct peers *peers, const struct peer *peer)
{
    if (peer->waiting >= peers->places - peers->waiting)
        return true;
    return peer->waiting >= BURST &&
           (peer->waiting + peers->connections >= peers->capacity ||
            peer->waiting - BURST >= config_connections_from(peers->config, &peer->address));
}

struct peer *peers_enter(struct peers *peers, const struct address *address, bool is_balancer)
{
    const struct table_key key = key_of(address);
    struct peer *peer = table_find(&peers->table, key.bytes, key.size);
    if (peers->waiting >= peers->places || (peer && !is_balancer && has_its_share(peers, peer)))
        return NULL;
    if (peer && !peer->connections) {
        TAILQ_REMOVE(&peers->idle, peer, link);
        peers->idle_count--;
    }
    if (!peer && !(peer = add_peer(peers, address)))
        return NULL;
    peer->connections++;
    peer->waiting++;
    peers->connections++;
    peers->waiting++;
    return peer;
}

void peers_admit(struct peers *peers, struct peer *peer)
{
    peer->waiting--;
    peers->waiting--;
}

void peers_leave(struct peers *peers, struct peer *peer, bool admitted)
{
    if (!admitted)
        peers_admit(peers, peer);
    peers->connections--;
    if (--peer->connections)
        return;
    TAILQ_INSERT_TAIL(&peers->idle, peer, link);
    if (++peers->idle_count <= IDLE_PEERS_MOST)
        return;
    struct peer *oldest = TAILQ_FIRST(&peers->idle);
    TAILQ_REMOVE(&peers->idle, oldest, link);
    peers->idle_count--;
    table_remove(&peers->table, &oldest->key);
    free(oldest);
}

bool peer_can_afford(const struct peer *peer, enum peer_cost cost, uint64_t now_ms)
{
    return peer->paid_ms[cost] + cost_ms[cost] <= now_ms + BUCKET_MS;
}

/* The debt is capped, so that a peer that has stopped is soon served again. */
void peer_charge(struct peer *peer, enum peer_cost cost, uint64_t now_ms)
{
    uint64_t paid = (peer->paid_ms[cost] > now_ms ? peer->paid_ms[cost] : now_ms) + cost_ms[cost];
    peer->paid_ms[cost] = paid < now_ms + BUCKET_MS ? paid : now_ms + BUCKET_MS;
}

void peer_refund(struct peer *peer, enum peer_cost cost)
{
    if (peer->paid_ms[cost] >= cost_ms[cost])
        peer->paid_ms[cost] -= cost_ms[cost];
}
