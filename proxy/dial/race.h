/* Happy Eyeballs (RFC 8305): connects to whichever of several addresses answers first. The next
 * attempt starts when one fails, or after 250 ms. Addresses may be added while the race runs. */
#pragma once

#include "policy/net/host.h"

#define RACE_ADDRESSES_MOST 16

struct event;

/* Addresses that lost a race they had led. They start last, so a dead one delays one dial and not
 * each. `{0}` is an empty set. */
struct laggards {
    struct address slots[64];
};

struct attempt {
    struct address address;
    enum {
        ATTEMPT_QUEUED,
        ATTEMPT_RUNNING,
        ATTEMPT_OVER
    } state;
    int fd;
    struct event *event;
};

/* The caller fills in the first three members of a zeroed one. */
struct race {
    struct event *wake; /* activated when race_step has work to do */
    struct laggards *laggards;
    uint16_t port;
    bool hold_ack;
    struct attempt attempts[RACE_ADDRESSES_MOST];
    size_t count;
    struct event *timer;
    const struct attempt *latest;
    uint64_t latest_ms;
    const struct attempt *decisive; /* the winner, or the most telling failure */
    int error;                      /* of the latter */
};

enum race_state {
    RACE_RUNNING,
    RACE_WON,
    RACE_EXHAUSTED /* until another address is added */
};

void race_add(struct race *race, const struct address *address);
/* On a win, the caller gets the socket in *fd. */
enum race_state race_step(struct race *race, int *fd);
/* Closes what is still connecting. */
void race_end(struct race *race);
