/* Notices when a named sandbox has had no command attached and no traffic for limits.idleSeconds.
 *
 * Traffic is whatever moves the counters of the sandbox's own network, so it costs the proxy
 * nothing. They are read a few times in each period, which makes the end up to a quarter late. */
#pragma once

#include "base/buffer.h"

struct event_base;

struct idle_watch {
    uint64_t seconds;
    int counters; /* the sandbox's /proc/net/dev, which the watch owns; -1 to ignore traffic */
    void (*expired)(void *argument);
    void *argument;
    /* The members below start as zeros. */
    struct event *timer;
    struct buffer last_counters;
    unsigned quiet_checks;
};

bool idle_watch_open(struct idle_watch *watch, struct event_base *base) MUST_USE;
/* Starts the period afresh, or with `busy` suspends it. */
void idle_watch_set(struct idle_watch *watch, bool busy);
void idle_watch_close(struct idle_watch *watch);
