/* The master's workers: starting them, hearing from them, and reaping them. */
#pragma once

#include "proxy/service/worker.h"
#include <sys/queue.h>
#include <sys/types.h>

enum worker_state {
    WORKER_STATE_STARTING,
    WORKER_STATE_SERVING,
    WORKER_STATE_STOPPING, /* to retire or stop */
    WORKER_STATE_RETIRED,  /* it has said that it accepts no more */
};

struct worker {
    LIST_ENTRY(worker) link;
    struct worker_pool *pool;
    pid_t pid;
    unsigned index, slot, generation;
    enum worker_state state;
    int channel;
    struct event *readable;
    struct buffer input; /* the start of a line */
};

/* The caller fills in all but the last two, and owns what they point to. */
struct worker_pool {
    struct event_base *base;
    struct stats *stats;
    void *context;
    /* Whole lines for the audit log. */
    void (*on_records)(void *context, const char *lines, size_t size);
    /* `status` is waitpid's. The worker is freed afterwards. */
    void (*on_reaped)(void *context, const struct worker *worker, int status);
    /* In a new worker: lets go of all that is the master's alone, the loop included. */
    void (*on_fork)(void *context);

    LIST_HEAD(, worker) workers;
    bool slot_used[STATS_SLOTS];
};

/* Fills in the start's slot and channel. Not from within the loop. */
bool worker_pool_spawn(struct worker_pool *pool, struct worker_start start, unsigned generation,
                       struct error *error) MUST_USE;
/* These take 0 for every generation. */
void worker_pool_command(struct worker_pool *pool, unsigned generation,
                         enum worker_command command);
size_t worker_pool_count(const struct worker_pool *pool, unsigned generation,
                         enum worker_state state);
bool worker_pool_has(const struct worker_pool *pool, unsigned generation, unsigned index);
bool worker_pool_has_older(const struct worker_pool *pool, unsigned generation);
/* Kills those that are left. */
void worker_pool_kill_all(struct worker_pool *pool);
