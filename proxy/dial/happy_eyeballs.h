/* Happy Eyeballs (RFC 8305): connects to whichever of several addresses answers first. The next
 * attempt starts when one fails, or after 250 ms. Addresses may be added while attempts are
 * running. */
#pragma once

#include "policy/net/host.h"

#define HAPPY_EYEBALLS_MAX_ADDRESSES 16

struct event;

/* Addresses that were still connecting when another one won. Later dials try them last, so a dead
 * address delays only the first dial. `{0}` is an empty set. */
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

/* The caller zeroes the struct and sets the first three members. */
struct happy_eyeballs {
    struct event *wake; /* activated when happy_eyeballs_step has work to do */
    struct slow_addresses *slow_addresses;
    uint16_t port;
    struct connect_attempt attempts[HAPPY_EYEBALLS_MAX_ADDRESSES];
    size_t count;
    struct event *timer;
    const struct connect_attempt *latest;
    uint64_t latest_ms;
    const struct connect_attempt *decisive; /* the winner, or the failure to report */
    int error;                              /* that failure's errno */
};

enum happy_eyeballs_state {
    HAPPY_EYEBALLS_RUNNING,
    HAPPY_EYEBALLS_WON,
    HAPPY_EYEBALLS_EXHAUSTED /* until another address is added */
};

void happy_eyeballs_add(struct happy_eyeballs *eyeballs, const struct address *address);
/* With HAPPY_EYEBALLS_WON, *fd is the connected socket, which the caller owns. */
enum happy_eyeballs_state happy_eyeballs_step(struct happy_eyeballs *eyeballs, int *fd);
/* Closes the attempts that are still connecting. */
void happy_eyeballs_end(struct happy_eyeballs *eyeballs);
