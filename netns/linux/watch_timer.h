/* Says when to list the sandbox's sockets, so that an idle sandbox costs no processor time.
 *
 * The kernel announces no new listener, but the broker reports each listen(2), just before the
 * kernel runs it. So after a report the timer ticks at growing intervals for a few seconds, and
 * then sleeps. The closing of a TCP socket, which sock_diag does announce, wakes it likewise. Where
 * either signal is missing, it never sleeps. It borrows what it is given. */
#pragma once

#include "netns/linux/services.h"

/* `last` is set if the timer is about to sleep. Returns whether a closed socket would matter. */
typedef bool watch_tick(void *argument, bool last);

/* Returns NULL if memory ran out. Free the services' socket client before the timer. */
struct watch_timer *watch_timer_new(const struct services *services, watch_tick *tick,
                                    void *argument);
void watch_timer_free(struct watch_timer *timer);

/* Takes the broker's report. With `urgent`, the first tick comes within a millisecond or so. */
void watch_timer_listen(struct watch_timer *timer, bool urgent);
/* Ticks for a few seconds more. */
void watch_timer_wake(struct watch_timer *timer);
/* Ends the ticks for good. */
void watch_timer_stop(struct watch_timer *timer);
