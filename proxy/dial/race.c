#include "proxy/dial/race.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/table.h"
#include "proxy/io/sockets.h"
#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#define HEAD_START_MS 250

static struct address *laggard_slot(const struct race *race, const struct address *address)
{
    uint64_t hash = table_hash(address->bytes, sizeof address->bytes);
    return &race->laggards->slots[hash % COUNT_OF(race->laggards->slots)];
}

static bool lags(const struct race *race, const struct address *address)
{
    return address_equal(laggard_slot(race, address), address);
}

void race_add(struct race *race, const struct address *address)
{
    for (size_t i = 0; i < race->count; i++)
        if (address_equal(&race->attempts[i].address, address))
            return;
    if (race->count < RACE_ADDRESSES_MOST)
        race->attempts[race->count++] = (struct attempt){.address = *address, .fd = -1};
}

static void stop(struct attempt *attempt)
{
    if (attempt->event)
        event_free(attempt->event);
    attempt->event = NULL;
    attempt->state = ATTEMPT_OVER;
    fd_close(&attempt->fd);
}

void race_end(struct race *race)
{
    for (size_t i = 0; i < race->count; i++)
        stop(&race->attempts[i]);
    if (race->timer)
        event_free(race->timer);
    race->timer = NULL;
}

static void lose(struct race *race, struct attempt *attempt, int error)
{
    /* That a whole family is out of reach says least about the host. */
    bool no_route = error == ENETUNREACH || error == EAFNOSUPPORT || error == EADDRNOTAVAIL;
    if (!race->decisive || (!no_route && race->error != ECONNREFUSED)) {
        race->decisive = attempt;
        race->error = error;
    }
    stop(attempt);
}

static int win(struct race *race, struct attempt *winner)
{
    for (size_t i = 0; i < race->count; i++)
        if (race->attempts[i].state == ATTEMPT_RUNNING && &race->attempts[i] != winner)
            *laggard_slot(race, &race->attempts[i].address) = race->attempts[i].address;
    if (lags(race, &winner->address))
        *laggard_slot(race, &winner->address) = (struct address){0};
    int fd = fd_take(&winner->fd), on = 1;
    /* The relay passes on what it gets; batching is for the two ends. A failure costs only time. */
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    race->decisive = winner;
    race->error = 0;
    race_end(race);
    return fd;
}

static void on_event(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    struct race *race = argument;
    event_active(race->wake, EV_READ, 0);
}

/* True if it has connected. */
static bool examine(struct race *race, struct attempt *attempt)
{
    struct pollfd ready = {.fd = attempt->fd, .events = POLLOUT};
    int error = 0;
    socklen_t size = sizeof error;
    if (poll(&ready, 1, 0) > 0) {
        if (ready.revents == POLLOUT)
            return true;
        if (getsockopt(attempt->fd, SOL_SOCKET, SO_ERROR, &error, &size) != 0)
            error = errno;
        if (error)
            lose(race, attempt, error);
        return error == 0;
    }
    if (!attempt->event)
        attempt->event =
            event_new(event_get_base(race->wake), attempt->fd, EV_WRITE, on_event, race);
    if (!attempt->event || event_add(attempt->event, NULL) != 0)
        lose(race, attempt, ENOMEM);
    return false;
}

static void start(struct race *race, struct attempt *attempt)
{
    struct sockaddr_storage peer;
    socklen_t size = address_to_socket(&attempt->address, race->port, &peer);
    race->latest = attempt;
    race->latest_ms = clock_ms();
    attempt->state = ATTEMPT_RUNNING;
    attempt->fd = fd_socket(attempt->address.family, SOCK_STREAM, 0);
    if (attempt->fd >= 0 && race->hold_ack)
        socket_hold_ack(attempt->fd);
    if (attempt->fd < 0 ||
        (connect(attempt->fd, (struct sockaddr *)&peer, size) != 0 && errno != EINPROGRESS))
        lose(race, attempt, errno);
}

/* Families take turns. IPv4 leads: where it is missing it fails at once, while broken IPv6 hangs.
 */
static struct attempt *choose_next(struct race *race)
{
    bool after_four = race->latest && race->latest->address.family == AF_INET;
    struct attempt *best = NULL;
    int best_score = -1;
    for (size_t i = 0; i < race->count; i++) {
        struct attempt *attempt = &race->attempts[i];
        int score = (lags(race, &attempt->address) ? 0 : 2) +
                    ((attempt->address.family == AF_INET6) == after_four);
        if (attempt->state == ATTEMPT_QUEUED && score > best_score) {
            best = attempt;
            best_score = score;
        }
    }
    return best;
}

/* True if the latest attempt is still to be left alone, in which case a timer will end that. */
static bool in_head_start(struct race *race)
{
    if (!race->latest || race->latest->state != ATTEMPT_RUNNING)
        return false;
    uint64_t passed = clock_ms() - race->latest_ms;
    if (passed >= HEAD_START_MS)
        return false;
    if (!race->timer)
        race->timer = evtimer_new(event_get_base(race->wake), on_event, race);
    const struct timeval left = {.tv_usec = (suseconds_t)(HEAD_START_MS - passed) * 1000};
    return race->timer && evtimer_add(race->timer, &left) == 0;
}

enum race_state race_step(struct race *race, int *fd)
{
    for (;;) {
        bool running = false;
        for (size_t i = 0; i < race->count; i++) {
            struct attempt *attempt = &race->attempts[i];
            if (attempt->state == ATTEMPT_RUNNING && examine(race, attempt)) {
                *fd = win(race, attempt);
                return RACE_WON;
            }
            running |= attempt->state == ATTEMPT_RUNNING;
        }
        struct attempt *next = choose_next(race);
        if (!next || in_head_start(race))
            return running ? RACE_RUNNING : RACE_EXHAUSTED;
        start(race, next);
    }
}
