/* One worker process: a loop that serves clients under one set of configuration until it is told to
 * finish. It borrows all that it is started with but the descriptors. */
#pragma once

#include "proxy/service/listeners.h"
#include "proxy/service/stats.h"

/* The master sends a byte. If it goes away, that is an order to stop. */
enum worker_command {
    WORKER_CMD_RETIRE = 'r', /* accept no more, and end when the last connection has */
    WORKER_CMD_STOP = 's',   /* likewise, but by the deadline */
    WORKER_CMD_LINGER = 'l', /* likewise, but answer health checks until another order comes */
    WORKER_CMD_QUIT = 'q',   /* cut and record the connections, and end now */
};

/* A worker sends lines: audit records, which start with a brace, and these. */
#define WORKER_READY "ready\n"
#define WORKER_RETIRED "retired\n"

struct worker_start {
    const struct service_options *options;
    const struct service_config *config;
    const struct context *context;
    struct listeners *listeners;
    struct stats *stats;
    const char *session; /* for the audit records */
    unsigned index;      /* among the workers of these configuration */
    unsigned slot;       /* in the stats */
    int channel;
    bool first; /* it speaks for all of what can't be enforced */
};

/* Signals must be blocked. It unblocks them. */
bool worker_run(const struct worker_start *start, struct error *error) MUST_USE;
