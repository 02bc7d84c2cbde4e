/* One worker process: an event loop that serves clients under one configuration until it is told to
 * stop. It owns the descriptors that it is started with, and borrows everything else. */
#pragma once

#include "proxy/service/listeners.h"
#include "proxy/service/stats.h"

/* The master sends each command as one byte. If the channel closes, the worker acts as on STOP. */
enum worker_command {
    WORKER_CMD_RETIRE = 'r', /* stop accepting, and exit when the last connection ends */
    WORKER_CMD_STOP = 's',   /* as RETIRE, but exit by the drain deadline */
    WORKER_CMD_LINGER = 'l', /* as STOP, but answer health checks until the next command */
    WORKER_CMD_QUIT = 'q',   /* close and record the connections, and exit now */
    WORKER_CMD_SECRET = 'v', /* a secret's new value follows; see client_secrets.h */
};

/* A worker sends lines back: audit records, which start with a brace; messages for standard error,
 * which start with a square bracket or with WORKER_FAILED; and the two status lines. */
#define WORKER_FAILED "Error: "
#define WORKER_READY "ready\n"
#define WORKER_RETIRED "retired\n"

/* How often a worker's loop counts a heartbeat in the stats. */
#define WORKER_HEARTBEAT_MS 1000

struct worker_start {
    const struct service_options *options;
    const struct service_config *config;
    const struct context *context;
    struct listeners *listeners;
    struct stats *stats;
    const char *session; /* for the audit records */
    unsigned index;      /* among the workers of its generation */
    unsigned slot;       /* in the stats */
    int channel;
    bool first; /* only the first worker prints fallback warnings */
};

/* How many connections a worker has descriptors for, under the current limit on open files. */
uint64_t worker_capacity(void);
/* Runs the worker until it is done. Call it with all signals blocked; it unblocks them once its
 * handlers are in place. */
bool worker_run(const struct worker_start *start, struct error *error) MUST_USE;
