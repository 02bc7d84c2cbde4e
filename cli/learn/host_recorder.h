/* A sink that approves every question about a host or a request, records what is then reached,
 * and passes everything on to the next sink. Because it answers questions instead of allowing "*",
 * deny rules and the checks on addresses still apply. It borrows the loop and the next sink. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"

#define MAX_RECORDED_HOSTS 1000

struct event_base;

struct host_recorder {
    struct sink sink;
    const struct sink *next;
    struct event_base *base;
    struct strvec asked;    /* the hosts that no rule allowed */
    struct strvec reached;  /* "HOST PORT", for those of them that nothing refused afterwards */
    struct strvec requests; /* a rule for each request that allowedRequests lacked */
    bool overflowed;
};

/* The struct must not be moved afterwards, since its sink points to it. */
void host_recorder_init(struct host_recorder *recorder, struct event_base *base,
                        const struct sink *next);
/* Adds each host that no rule allowed, and that the command reached. */
void host_recorder_list(const struct host_recorder *recorder, struct strvec *out);
void host_recorder_free(struct host_recorder *recorder);
