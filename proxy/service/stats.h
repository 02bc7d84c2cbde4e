/* Counts in memory that the master and all workers share, so that a limit holds across workers and
 * a metric across reloads and crashes. Only the master opens accounts and clears slots. */
#pragma once

#include "proxy/service/config.h"
#include <stdatomic.h>

enum {
    STATS_SLOTS = 1024, /* workers at one time, those that are finishing included */
    STATS_CLIENTS = 3072,
    STATS_OVERALL = 0,
    DURATION_BUCKETS = 8,
};

enum stats_outcome {
    OUTCOME_ALLOWED,
    OUTCOME_DENIED,
    OUTCOME_REPORTED,
    OUTCOME_FAILED,
    OUTCOME_COUNT
};

/* Why a connection or request was turned away before any rule was asked. */
enum refusal {
    REFUSED_UNKNOWN_CLIENT,
    REFUSED_CONNECTION_LIMIT,
    REFUSED_RATE_LIMIT,
    REFUSED_PROXY_HEADER,
    REFUSED_TLS,
    REFUSAL_COUNT
};

typedef _Atomic uint64_t counter;

struct client_stats {
    counter open;
    counter due_ns; /* when the requests so far will have been paid for, at the allowed rate */
    counter outcomes[OUTCOME_COUNT];
    counter bytes_sent, bytes_received;
};

struct stats {
    counter accepted, refusals[REFUSAL_COUNT];
    counter durations[DURATION_BUCKETS], duration_ms;
    counter reloads, failed_reloads, restarts, workers, lost_records;
    struct client_stats clients[STATS_CLIENTS];
    /* Each worker's share of `open`, to be taken off if it dies. Pages that are never touched cost
     * nothing. */
    uint32_t slots[STATS_SLOTS][STATS_CLIENTS];
};

/* The upper bound of each bucket but the last. */
extern const uint64_t duration_bounds_ms[DURATION_BUCKETS - 1];

struct stats *stats_new(struct error *error);
void stats_free(struct stats *stats);

/* Gives each client the account that its name had in `old`, which may be NULL, or a new one. */
bool stats_assign_clients(struct stats *stats, struct service_config *config,
                          const struct service_config *old, struct error *error) MUST_USE;
void stats_clear_slot(struct stats *stats, unsigned slot);

/* Counts a connection, unless the account has `limit` already. */
bool stats_add_connection(struct stats *stats, unsigned slot, unsigned stats_index, uint64_t limit)
    MUST_USE;
void stats_remove_connection(struct stats *stats, unsigned slot, unsigned stats_index);
/* Counts a request, unless that would exceed the rate. A second's worth may come at once. */
bool stats_admit_request(struct stats *stats, unsigned stats_index, uint64_t per_second,
                         uint64_t now_ms) MUST_USE;
void stats_count(struct stats *stats, unsigned stats_index, const struct record *record);
