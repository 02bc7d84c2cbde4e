/* The master's workers: forking them, reading their channels, watching their heartbeats, and
 * reaping them. */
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
    uint64_t records;    /* received from it */
    uint64_t heartbeats; /* as last seen */
    uint64_t silent_ms;  /* since the last heartbeat, counting only while the master ran */
    bool hung;           /* it was killed for not answering */
    struct buffer input; /* the start of a line that has not arrived whole */
};

/* The caller sets every member but the last two, and owns what they point to. */
struct worker_pool {
    struct event_base *base;
    struct stats *stats;
    void *context;
    /* Receives `count` whole lines for the audit log. */
    void (*on_records)(void *context, const char *lines, size_t size, uint64_t count);
    /* Receives one line for standard error. */
    void (*on_message)(void *context, const char *line, size_t size);
    /* `status` is waitpid's. Afterwards the worker is freed, and its slot in the stats cleared. */
    void (*on_reaped)(void *context, const struct worker *worker, int status);
    /* Called in a new worker, to free what only the master may hold, including the event loop. */
    void (*on_fork)(void *context);

    LIST_HEAD(, worker) workers;
    bool slot_used[STATS_SLOTS];
};

/* Handles bytes from a worker's channel, and keeps an incomplete last line for the next call. The
 * lines go on to a terminal or a log, and a worker parses what strangers send. So this returns
 * false, and the worker must be killed, if a line is over 1 MiB or has a character that needs
 * escaping. */
bool worker_take_input(struct worker *worker, const char *bytes, size_t size) MUST_USE;
/* Sets the slot and channel of `start`, and forks. It must not be called from an event callback. */
bool worker_pool_spawn(struct worker_pool *pool, struct worker_start start, unsigned generation,
                       struct error *error) MUST_USE;
/* Sends a command with data, which doesn't stop a worker. One whose channel is full is killed, and
 * so replaced. */
void worker_pool_send(struct worker_pool *pool, unsigned generation, enum worker_command command,
                      const void *data, size_t size);
/* In the next three, generation 0 means every generation. */
void worker_pool_command(struct worker_pool *pool, unsigned generation,
                         enum worker_command command);
size_t worker_pool_count(const struct worker_pool *pool, unsigned generation,
                         enum worker_state state);
bool worker_pool_has(const struct worker_pool *pool, unsigned generation, unsigned index);
bool worker_pool_has_older(const struct worker_pool *pool, unsigned generation);
/* Call this every `interval_ms`. It kills the workers that are stopped or hang, which are then
 * reaped like any other. Returns how many workers of the generation are serving and answer. */
size_t worker_pool_check(struct worker_pool *pool, unsigned generation, uint64_t interval_ms);
/* Kills and reaps the remaining workers. */
void worker_pool_kill_all(struct worker_pool *pool);
