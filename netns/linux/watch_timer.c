#include "netns/linux/watch_timer.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "netns/sock_diag.h"

enum {
    FIRST_URGENT_MS = 1,
    LONGEST_INTERVAL_MS = 500,
    AWAKE_MS = 3000,
};

struct watch_timer {
    const struct services *services;
    watch_tick *tick;
    void *argument;
    struct event *due, *closed;
    unsigned interval_ms;
    uint64_t awake_until_ms;
    int closes; /* a sock_diag socket, requested when it is first needed; or -1 */
    bool requested, hears_listens, stopped;
};

static bool schedule_tick(struct watch_timer *timer, unsigned interval_ms)
{
    timer->interval_ms = interval_ms < LONGEST_INTERVAL_MS ? interval_ms : LONGEST_INTERVAL_MS;
    return !timer->stopped &&
           event_add(timer->due, &(struct timeval){.tv_usec = (long)timer->interval_ms * 1000}) ==
               0;
}

/* A subscription costs the kernel some work for each closed socket, so only a sleeper has one. */
static void unsubscribe(struct watch_timer *timer)
{
    if (!timer->closed)
        return;
    event_del(timer->closed);
    sock_diag_unsubscribe(timer->closes);
}

static bool subscribe(struct watch_timer *timer)
{
    return timer->closed && sock_diag_subscribe_to_closes(timer->closes) &&
           event_add(timer->closed, NULL) == 0;
}

void watch_timer_wake(struct watch_timer *timer)
{
    timer->awake_until_ms = clock_ms() + AWAKE_MS;
    if (evtimer_pending(timer->due, NULL))
        return;
    unsubscribe(timer);
    schedule_tick(timer, LONGEST_INTERVAL_MS);
}

void watch_timer_listen(struct watch_timer *timer, bool urgent)
{
    timer->hears_listens = true;
    watch_timer_wake(timer);
    if (urgent && timer->interval_ms > FIRST_URGENT_MS)
        schedule_tick(timer, FIRST_URGENT_MS);
}

static void on_closed(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    watch_timer_wake(argument);
}

static void on_socket(void *argument, int fd, int code)
{
    struct watch_timer *timer = argument;
    timer->closes = fd;
    if (!code)
        timer->closed = event_new(timer->services->base, fd, EV_READ, on_closed, timer);
}

/* The subscription comes before the last tick, so that no closing falls between the two. */
static void on_due(evutil_socket_t fd, short what, void *argument)
{
    struct watch_timer *timer = argument;
    struct error ignored;
    (void)fd, (void)what;
    bool quiet = timer->hears_listens && clock_ms() >= timer->awake_until_ms;
    bool subscribed = quiet && subscribe(timer);
    bool wants_closes = timer->tick(timer->argument, subscribed);
    if (wants_closes && !timer->requested)
        timer->requested = socket_client_request(timer->services->socket_client, SOCKET_DIAG,
                                                 on_socket, timer, &ignored);
    if (subscribed && !wants_closes)
        unsubscribe(timer);
    if (!quiet || (wants_closes && !subscribed))
        schedule_tick(timer, timer->interval_ms * 2);
}

struct watch_timer *watch_timer_new(const struct services *services, watch_tick *tick,
                                    void *argument)
{
    struct watch_timer *timer = malloc(sizeof *timer);
    if (!timer)
        return NULL;
    *timer = (struct watch_timer){services, tick, argument, .closes = -1};
    timer->due = evtimer_new(services->base, on_due, timer);
    if (timer->due && schedule_tick(timer, LONGEST_INTERVAL_MS))
        return timer;
    watch_timer_free(timer);
    return NULL;
}

void watch_timer_stop(struct watch_timer *timer)
{
    timer->stopped = true;
    event_del(timer->due);
    unsubscribe(timer);
}

void watch_timer_free(struct watch_timer *timer)
{
    if (!timer)
        return;
    event_release(&timer->due);
    event_release(&timer->closed);
    fd_close(&timer->closes);
    free(timer);
}
