#include "proxy/dial/happy_eyeballs.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "base/table.h"
#include "proxy/io/sockets.h"
#include <errno.h>
#include <poll.h>

#define ATTEMPT_DELAY_MS 250

static struct address *slow_slot(const struct happy_eyeballs *eyeballs,
                                 const struct address *address)
{
    uint64_t hash = table_hash(address->bytes, sizeof address->bytes);
    return &eyeballs->slow_addresses->slots[hash % COUNT_OF(eyeballs->slow_addresses->slots)];
}

static bool is_slow(const struct happy_eyeballs *eyeballs, const struct address *address)
{
    return address_equal(slow_slot(eyeballs, address), address);
}

void happy_eyeballs_add(struct happy_eyeballs *eyeballs, const struct address *address)
{
    for (size_t i = 0; i < eyeballs->count; i++)
        if (address_equal(&eyeballs->attempts[i].address, address))
            return;
    if (eyeballs->count < HAPPY_EYEBALLS_MAX_ADDRESSES)
        eyeballs->attempts[eyeballs->count++] =
            (struct connect_attempt){.address = *address, .fd = -1};
}

static void stop_attempt(struct connect_attempt *attempt)
{
    event_release(&attempt->event);
    attempt->state = ATTEMPT_OVER;
    fd_close(&attempt->fd);
}

void happy_eyeballs_end(struct happy_eyeballs *eyeballs)
{
    for (size_t i = 0; i < eyeballs->count; i++)
        stop_attempt(&eyeballs->attempts[i]);
    event_release(&eyeballs->timer);
}

static void fail_attempt(struct happy_eyeballs *eyeballs, struct connect_attempt *attempt,
                         int error)
{
    /* Keep the most informative error. A refusal beats any other, and a missing route for a whole
     * address family says the least about the host. */
    bool no_route = error == ENETUNREACH || error == EAFNOSUPPORT || error == EADDRNOTAVAIL;
    if (!eyeballs->decisive || (!no_route && eyeballs->error != ECONNREFUSED)) {
        eyeballs->decisive = attempt;
        eyeballs->error = error;
    }
    stop_attempt(attempt);
}

static int take_winner(struct happy_eyeballs *eyeballs, struct connect_attempt *winner)
{
    for (size_t i = 0; i < eyeballs->count; i++)
        if (eyeballs->attempts[i].state == ATTEMPT_RUNNING && &eyeballs->attempts[i] != winner)
            *slow_slot(eyeballs, &eyeballs->attempts[i].address) = eyeballs->attempts[i].address;
    if (is_slow(eyeballs, &winner->address))
        *slow_slot(eyeballs, &winner->address) = (struct address){0};
    int fd = fd_take(&winner->fd);
    socket_no_delay(fd);
    eyeballs->decisive = winner;
    eyeballs->error = 0;
    happy_eyeballs_end(eyeballs);
    return fd;
}

static void on_event(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    struct happy_eyeballs *eyeballs = argument;
    event_active(eyeballs->wake, EV_READ, 0);
}

/* Returns true if the attempt has connected. */
static bool poll_attempt(struct happy_eyeballs *eyeballs, struct connect_attempt *attempt)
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
            fail_attempt(eyeballs, attempt, error);
        return error == 0;
    }
    if (!attempt->event)
        attempt->event =
            event_new(event_get_base(eyeballs->wake), attempt->fd, EV_WRITE, on_event, eyeballs);
    if (!attempt->event || event_add(attempt->event, NULL) != 0)
        fail_attempt(eyeballs, attempt, ENOMEM);
    return false;
}

static void start_attempt(struct happy_eyeballs *eyeballs, struct connect_attempt *attempt)
{
    struct sockaddr_storage peer;
    socklen_t size = address_to_socket(&attempt->address, eyeballs->port, &peer);
    eyeballs->latest = attempt;
    eyeballs->latest_ms = clock_ms();
    attempt->state = ATTEMPT_RUNNING;
    attempt->fd = fd_socket(attempt->address.family, SOCK_STREAM, 0);
    if (attempt->fd < 0 ||
        (connect(attempt->fd, (struct sockaddr *)&peer, size) != 0 && errno != EINPROGRESS))
        fail_attempt(eyeballs, attempt, errno);
}

/* Address families alternate, and slow addresses go last. IPv4 goes first, because missing IPv4
 * fails at once, while broken IPv6 hangs. */
static struct connect_attempt *choose_next_attempt(struct happy_eyeballs *eyeballs)
{
    bool after_ipv4 = eyeballs->latest && eyeballs->latest->address.family == AF_INET;
    struct connect_attempt *best = NULL;
    int best_score = -1;
    for (size_t i = 0; i < eyeballs->count; i++) {
        struct connect_attempt *attempt = &eyeballs->attempts[i];
        int score = (is_slow(eyeballs, &attempt->address) ? 0 : 2) +
                    ((attempt->address.family == AF_INET6) == after_ipv4);
        if (attempt->state == ATTEMPT_QUEUED && score > best_score) {
            best = attempt;
            best_score = score;
        }
    }
    return best;
}

/* Returns true if it is too early to start another attempt. A timer then wakes the caller when the
 * delay is over. */
static bool in_attempt_delay(struct happy_eyeballs *eyeballs)
{
    if (!eyeballs->latest || eyeballs->latest->state != ATTEMPT_RUNNING)
        return false;
    uint64_t elapsed = clock_ms() - eyeballs->latest_ms;
    if (elapsed >= ATTEMPT_DELAY_MS)
        return false;
    if (!eyeballs->timer)
        eyeballs->timer = evtimer_new(event_get_base(eyeballs->wake), on_event, eyeballs);
    const struct timeval left = {.tv_usec = (suseconds_t)(ATTEMPT_DELAY_MS - elapsed) * 1000};
    return eyeballs->timer && evtimer_add(eyeballs->timer, &left) == 0;
}

enum happy_eyeballs_state happy_eyeballs_step(struct happy_eyeballs *eyeballs, int *fd)
{
    for (;;) {
        bool running = false;
        for (size_t i = 0; i < eyeballs->count; i++) {
            struct connect_attempt *attempt = &eyeballs->attempts[i];
            if (attempt->state == ATTEMPT_RUNNING && poll_attempt(eyeballs, attempt)) {
                *fd = take_winner(eyeballs, attempt);
                return HAPPY_EYEBALLS_WON;
            }
            running |= attempt->state == ATTEMPT_RUNNING;
        }
        struct connect_attempt *next = choose_next_attempt(eyeballs);
        if (!next || in_attempt_delay(eyeballs))
            return running ? HAPPY_EYEBALLS_RUNNING : HAPPY_EYEBALLS_EXHAUSTED;
        start_attempt(eyeballs, next);
    }
}
