/* Happy Eyeballs (RFC 8305): connects to whichever of several addresses answers first. The next
 * attempt starts when one fails, or after 250 ms. Addresses may be added while the race runs. */
#pragma once

#include "policy/net/host.h"

#define HAPPY_EYEBALLS_MAX_ADDRESSES 16

struct event;

/* Addresses that lost a race they had led. They start last, so a dead one delays one dial and not
 * each. `{0}` is an empty set. */
struct slow_addresses {
    struct address slots[64];
};

struct connect_attempt {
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
struct happy_eyeballs {
    struct event *wake; /* activated when happy_eyeballs_step has work to do */
    struct slow_addresses *slow_addresses;
    uint16_t port;
    struct connect_attempt attempts[HAPPY_EYEBALLS_MAX_ADDRESSES];
    size_t count;
    struct event *timer;
    const struct connect_attempt *latest;
    uint64_t latest_ms;
    const struct connect_attempt *decisive; /* the winner, or the most telling failure */
    int error;                              /* of the latter */
};

enum happy_eyeballs_state {
    HAPPY_EYEBALLS_RUNNING,
    HAPPY_EYEBALLS_WON,
    HAPPY_EYEBALLS_EXHAUSTED /* until another address is added */
};

void happy_eyeballs_add(struct happy_eyeballs *eyeballs, const struct address *address);
/* On a win, the caller gets the socket in *fd. */
enum happy_eyeballs_state happy_eyeballs_step(struct happy_eyeballs *eyeballs, int *fd);
/* Closes what is still connecting. */
void happy_eyeballs_end(struct happy_eyeballs *eyeballs);
