/* The master's workers: forking them, reading their channels, and reaping them. */
#pragma once

#include "proxy/service/worker.h"
#include <sys/queue.h>
#include <sys/types.h>

enum worker_state {
    WORKER_STATE_STARTING,
    WORKER_STATE_SERVING,
    WORKER_STATE_STOPPING, /* it has been told to retire or stop */
    WORKER_STATE_RETIRED,  /* it has confirmed that it accepts no more connections */
};

struct worker {
    LIST_ENTRY(worker) link;
    struct worker_pool *pool;
    pid_t pid;
    unsigned index, slot, generation;
    enum worker_state state;
    int channel;
    struct event *readable;
    struct buffer input; /* the start of a line that has not arrived whole */
};

/* The caller sets every member but the last two, and owns what they point to. */
struct worker_pool {
    struct event_base *base;
    struct stats *stats;
    void *context;
    /* Receives whole lines for the audit log. */
    void (*on_records)(void *context, const char *lines, size_t size);
    /* `status` is waitpid's. The worker is freed afterwards. */
    void (*on_reaped)(void *context, const struct worker *worker, int status);
    /* Called in a new worker, to free what only the master may hold, including the event loop. */
    void (*on_fork)(void *context);

    LIST_HEAD(, worker) workers;
    bool slot_used[STATS_SLOTS];
};

/* Sets the slot and channel of `start`, and forks. It must not be called from an event callback. */
bool worker_pool_spawn(struct worker_pool *pool, struct worker_start start, unsigned generation,
                       struct error *error) MUST_USE;
/* In the next three, generation 0 means every generation. */
void worker_pool_command(struct worker_pool *pool, unsigned generation,
                         enum worker_command command);
size_t worker_pool_count(const struct worker_pool *pool, unsigned generation,
                         enum worker_state state);
bool worker_pool_has(const struct worker_pool *pool, unsigned generation, unsigned index);
bool worker_pool_has_older(const struct worker_pool *pool, unsigned generation);
/* Kills and reaps the remaining workers. */
void worker_pool_kill_all(struct worker_pool *pool);
