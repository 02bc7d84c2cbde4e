/* Counters in memory that the master and all workers share, so that a limit holds across workers
 * and a metric survives reloads and crashes. Only the master assigns clients' entries and clears
 * workers' slots. */
#pragma once

#include "proxy/service/config.h"
#include <stdatomic.h>

enum {
    STATS_SLOTS = 1024, /* the most workers at one time, including those that are draining */
    STATS_CLIENTS = 3072,
    STATS_OVERALL = 0,  /* the entry of all connections, and of the overall rate */
    STATS_ADMITTED = 1, /* the entry of those that count towards proxy.maxConnections */
    DURATION_BUCKETS = 8,
    PACKAGE_COUNTERS = 3,
};

enum stats_outcome {
    OUTCOME_ALLOWED,
    OUTCOME_DENIED,
    OUTCOME_REPORTED,
    OUTCOME_FAILED,
    OUTCOME_COUNT
};

/* Why a connection or request was refused before any rule was checked. */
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
    counter due_ns; /* the rate limiter's theoretical arrival time (GCRA) */
    counter outcomes[OUTCOME_COUNT];
    counter packages[PACKAGE_COUNTERS];
    counter bytes_sent, bytes_received;
};

/* What the master needs to know of a worker that hangs or dies. */
struct worker_stats {
    counter heartbeats;
    counter records; /* queued for the master */
    counter pipes;   /* its share of the overall count */
};

struct stats {
    counter accepted, refusals[REFUSAL_COUNT];
    counter durations[DURATION_BUCKETS], duration_ms;
    counter reloads, failed_reloads, restarts, workers, lost_records, lost_messages;
    counter pipes;        /* open in the workers' pools for splice */
    counter workers_down; /* current workers that are missing or don't answer */
    struct worker_stats by_slot[STATS_SLOTS];
    struct client_stats clients[STATS_CLIENTS];
    /* Each worker's share of each client's `open`, which is subtracted if the worker dies. Pages
     * that are never touched cost no memory. */
    uint32_t slots[STATS_SLOTS][STATS_CLIENTS];
};

/* The upper bound of each bucket but the last. */
extern const uint64_t duration_bounds_ms[DURATION_BUCKETS - 1];

/* What each of a client's `packages` counts, and a NULL. */
extern const char *const package_results[PACKAGE_COUNTERS + 1];

struct stats *stats_new(struct error *error);
void stats_free(struct stats *stats);

/* Sets each client's stats_index: the one that its name had in `old`, or else a free one. `old` may
 * be NULL. */
bool stats_assign_clients(struct stats *stats, struct service_config *config,
                          const struct service_config *old, struct error *error) MUST_USE;
void stats_clear_slot(struct stats *stats, unsigned slot);
void stats_set_pipes(struct stats *stats, unsigned slot, uint64_t count);

/* Counts a connection. Returns false if the client already has `limit` of them; 0 is no limit. */
bool stats_add_connection(struct stats *stats, unsigned slot, unsigned stats_index, uint64_t limit)
    MUST_USE;
void stats_remove_connection(struct stats *stats, unsigned slot, unsigned stats_index);
/* Counts a request. Returns false if it would exceed the rate. The burst is one second's worth. */
bool stats_admit_request(struct stats *stats, unsigned stats_index, uint64_t per_second,
                         uint64_t now_ms) MUST_USE;
void stats_count(struct stats *stats, unsigned stats_index, const struct record *record);
void stats_count_package(struct stats *stats, unsigned stats_index, const struct record *notice);
