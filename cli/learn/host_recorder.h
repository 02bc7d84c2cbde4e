/* A sink that says yes to every question about a host, notes the host, and passes
 * all else on. So an open network still has its denies and its guards on addresses. It borrows the
 * loop and the other sink. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"

#define MAX_RECORDED_HOSTS 1000

struct event_base;

struct host_recorder {
    struct sink sink;
    const struct sink *next;
    struct event_base *base;
    struct strvec hosts; /* that no rule allows */
    bool overflowed;
};

/* The struct must stay where it is. */
void host_recorder_init(struct host_recorder *recorder, struct event_base *base,
                        const struct sink *next);
void host_recorder_free(struct host_recorder *recorder);
