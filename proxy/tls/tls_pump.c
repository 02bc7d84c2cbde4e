/* TLS connections: the handshake, then the copying between the encrypted socket (`wire`) and the
 * plain one. The inward flow decrypts from wire to plain, and the outward flow does the reverse. */
#include "proxy/tls/tls_library.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "proxy/io/sockets.h"
#include "proxy/tls/tcp_pair.h"
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/queue.h>

#define RECORD_SIZE 16384
#define RECORDS_PER_TURN 16
#define PROBE_SECONDS 5

/* The result of an I/O operation. The first four are also the events that a flow can wait for. */
enum pump_wait {
    WIRE_READABLE,
    WIRE_WRITABLE,
    PLAIN_READABLE,
    PLAIN_WRITABLE,
    WAIT_KINDS,
    PROGRESS = WAIT_KINDS,
    ENDED,
    BROKEN,
};

struct tls_flow {
    size_t start, end;
    bool drained; /* the source has ended */
    enum pump_wait state;
    uint8_t *bytes; /* held only while there is something to pass on */
};

struct tls_pump {
    LIST_ENTRY(tls_pump) link;
    struct tls_pumps *pumps;
    struct tls_context *context;
    SSL *ssl;
    int wire, plain;
    struct event *events[WAIT_KINDS], *probe;
    struct tls_flow inward, outward;
    uint64_t active_ms;
    tls_done *done; /* NULL after the handshake */
    void *argument;
};

struct tls_pumps {
    struct event_base *base;
    LIST_HEAD(, tls_pump) all;
    size_t count;
    uint64_t stall_ms;
    int listener;
};

static void close_socket(int *fd, bool reset)
{
    if (reset && *fd >= 0)
        socket_reset_on_close(*fd);
    fd_close(fd);
}

static void destroy(struct tls_pump *pump, bool reset)
{
    for (size_t i = 0; i < WAIT_KINDS; i++)
        event_release(&pump->events[i]);
    event_release(&pump->probe);
    pump->context->api.SSL_free(pump->ssl);
    pump->context->api.ERR_clear_error();
    tls_context_release(pump->context);
    close_socket(&pump->wire, reset);
    close_socket(&pump->plain, reset);
    LIST_REMOVE(pump, link);
    pump->pumps->count--;
    free(pump->inward.bytes);
    free(pump->outward.bytes);
    free(pump);
}

static enum pump_wait wire_outcome(const struct tls_pump *pump, int result)
{
    switch (pump->context->api.SSL_get_error(pump->ssl, result)) {
    case SSL_ERROR_NONE:
        return PROGRESS;
    case SSL_ERROR_WANT_READ:
        return WIRE_READABLE;
    case SSL_ERROR_WANT_WRITE:
        return WIRE_WRITABLE;
    case SSL_ERROR_ZERO_RETURN:
        return ENDED;
    default:
        return BROKEN;
    }
}

static enum pump_wait plain_outcome(ssize_t result, enum pump_wait blocked)
{
    if (result >= 0)
        return result > 0 ? PROGRESS : ENDED;
    return errno == EAGAIN || errno == EINTR ? blocked : BROKEN;
}

static enum pump_wait fill(struct tls_pump *pump, struct tls_flow *flow)
{
    if (!flow->bytes && !(flow->bytes = malloc(RECORD_SIZE)))
        return BROKEN;
    bool inward = flow == &pump->inward;
    ssize_t size = inward ? pump->context->api.SSL_read(pump->ssl, flow->bytes, RECORD_SIZE)
                          : recv(pump->plain, flow->bytes, RECORD_SIZE, 0);
    enum pump_wait outcome =
        inward ? wire_outcome(pump, (int)size) : plain_outcome(size, PLAIN_READABLE);
    flow->start = 0;
    flow->end = size > 0 ? (size_t)size : 0;
    flow->drained = outcome == ENDED;
    if (size <= 0) {
        free(flow->bytes);
        flow->bytes = NULL;
    }
    return flow->drained ? PROGRESS : outcome;
}

static enum pump_wait flush(struct tls_pump *pump, struct tls_flow *flow)
{
    const uint8_t *bytes = flow->bytes + flow->start;
    size_t left = flow->end - flow->start;
    bool inward = flow == &pump->inward;
    ssize_t size = inward ? send(pump->plain, bytes, left, 0)
                          : pump->context->api.SSL_write(pump->ssl, bytes, (int)left);
    enum pump_wait outcome =
        inward ? plain_outcome(size, PLAIN_WRITABLE) : wire_outcome(pump, (int)size);
    if (size > 0)
        flow->start += (size_t)size;
    return outcome == ENDED ? BROKEN : outcome;
}

/* Turns on TCP keepalive, since without probes a closed socket looks like a half-closed one. A TLS
 * peer that never closes its side would otherwise hold the pump for ever. */
static void keep_alive(int fd)
{
#ifdef TCP_KEEPIDLE
    const int idle_option = TCP_KEEPIDLE;
#else
    const int idle_option = TCP_KEEPALIVE;
#endif
    (void)fd_set_option(fd, IPPROTO_TCP, idle_option, PROBE_SECONDS);
    (void)fd_set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

static enum pump_wait pass_end(struct tls_pump *pump, const struct tls_flow *flow)
{
    if (flow == &pump->inward)
        return shutdown(pump->plain, SHUT_WR) == 0 ? ENDED : BROKEN;
    int result = pump->context->api.SSL_shutdown(pump->ssl);
    if (result < 0 && wire_outcome(pump, result) == WIRE_WRITABLE)
        return WIRE_WRITABLE;
    /* Other errors are ignored: even if the peer has gone, the data that it sent must still be
     * delivered. */
    pump->context->api.ERR_clear_error();
    (void)shutdown(pump->wire, SHUT_WR);
    keep_alive(pump->plain);
    return ENDED;
}

static void run_flow(struct tls_pump *pump, struct tls_flow *flow)
{
    if (flow->state == ENDED)
        return;
    flow->state = PROGRESS;
    for (int i = 0; i < 2 * RECORDS_PER_TURN && flow->state == PROGRESS; i++)
        flow->state = flow->start < flow->end ? flush(pump, flow)
                      : flow->drained         ? pass_end(pump, flow)
                                              : fill(pump, flow);
}

/* Registers the events that the flows wait for. A flow that used up its turn waits until its
 * destination is writable, which lets other connections run. */
static bool arm(struct tls_pump *pump)
{
    enum pump_wait inward = pump->inward.state == PROGRESS ? PLAIN_WRITABLE : pump->inward.state;
    enum pump_wait outward = pump->outward.state == PROGRESS ? WIRE_WRITABLE : pump->outward.state;
    for (enum pump_wait kind = 0; kind < WAIT_KINDS; kind++) {
        struct event *event = pump->events[kind];
        if (event &&
            (kind == inward || kind == outward ? event_add(event, NULL) : event_del(event)))
            return false;
    }
    /* A reset goes unnoticed on a socket that is not being read, so a timer polls for errors. */
    uint64_t ms = pump->pumps->stall_ms;
    if (!ms || ms > PROBE_SECONDS * UINT64_C(1000))
        ms = PROBE_SECONDS * UINT64_C(1000);
    const struct timeval period = {(time_t)(ms / 1000), (suseconds_t)(ms % 1000 * 1000)};
    if (!pump->probe || (inward == WIRE_READABLE && outward == PLAIN_READABLE))
        return true;
    return evtimer_pending(pump->probe, NULL) || evtimer_add(pump->probe, &period) == 0;
}

static bool has_failed(int fd)
{
    int error = 0;
    socklen_t size = sizeof error;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) != 0 || error != 0;
}

static void run(struct tls_pump *pump)
{
    pump->active_ms = clock_ms();
    run_flow(pump, &pump->inward);
    if (pump->inward.state != BROKEN)
        run_flow(pump, &pump->outward);
    if (pump->inward.state == ENDED && pump->outward.state == ENDED)
        destroy(pump, false);
    else if (pump->inward.state == BROKEN || pump->outward.state == BROKEN || !arm(pump))
        destroy(pump, true);
}

static void on_probe(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct tls_pump *pump = argument;
    uint64_t limit = pump->pumps->stall_ms;
    bool stalled =
        limit && pump->outward.state == WIRE_WRITABLE && clock_ms() - pump->active_ms >= limit;
    if (stalled || has_failed(pump->plain) || has_failed(pump->wire) || !arm(pump))
        destroy(pump, true);
}

static void on_ready(evutil_socket_t fd, short what, void *argument);

static bool watch(struct tls_pump *pump, int fd, enum pump_wait readable, enum pump_wait writable)
{
    pump->events[readable] = event_new(pump->pumps->base, fd, EV_READ | EV_PERSIST, on_ready, pump);
    pump->events[writable] =
        event_new(pump->pumps->base, fd, EV_WRITE | EV_PERSIST, on_ready, pump);
    return pump->events[readable] && pump->events[writable];
}

static void fail_handshake(struct tls_pump *pump, const char *failure)
{
    const struct strvec none = {0};
    tls_done *done = pump->done;
    void *argument = pump->argument;
    destroy(pump, false); /* a reset could discard the TLS alert that gives the reason */
    done(argument, &(struct tls_result){.fd = -1, .failure = failure, .names = &none});
}

static const char *handshake_failure(const struct tls_pump *pump)
{
    const struct openssl *api = &pump->context->api;
    long verified = api->SSL_get_verify_result(pump->ssl);
    return verified != X509_V_OK ? api->X509_verify_cert_error_string(verified)
                                 : tls_failure(api, "the peer closed the connection");
}

static void finish_handshake(struct tls_pump *pump)
{
    AUTO_BUFFER struct buffer subject = {0};
    AUTO_STRVEC struct strvec names = {0};
    const struct openssl *api = &pump->context->api;
    X509 *peer = api->SSL_get0_peer_certificate(pump->ssl);
    int pair[2];
    if (!tcp_pair(&pump->pumps->listener, pair)) {
        fail_handshake(pump, strerror(errno));
        return;
    }
    pump->plain = pair[0];
    pump->probe = evtimer_new(pump->pumps->base, on_probe, pump);
    if (!pump->probe || !watch(pump, pump->plain, PLAIN_READABLE, PLAIN_WRITABLE) ||
        (peer && !tls_describe_certificate(api, peer, &subject, &names))) {
        fd_close(&pair[1]);
        fail_handshake(pump, "out of memory");
        return;
    }
    tls_done *done = pump->done;
    pump->done = NULL;
    event_active(pump->events[WIRE_READABLE], EV_READ, 0);
    done(pump->argument,
         &(struct tls_result){pair[1], NULL, peer ? buffer_text(&subject) : NULL, &names});
}

static void shake_hands(struct tls_pump *pump)
{
    enum pump_wait outcome = wire_outcome(pump, pump->context->api.SSL_do_handshake(pump->ssl));
    pump->inward.state = pump->outward.state = outcome == PROGRESS ? WIRE_READABLE : outcome;
    if (outcome == PROGRESS)
        finish_handshake(pump);
    else if (outcome == ENDED || outcome == BROKEN)
        fail_handshake(pump, handshake_failure(pump));
    else if (!arm(pump))
        fail_handshake(pump, "out of memory");
}

static void on_ready(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct tls_pump *pump = argument;
    pump->context->api.ERR_clear_error();
    if (pump->done)
        shake_hands(pump);
    else
        run(pump);
}

static bool take_role(struct tls_pump *pump, const struct host *server)
{
    const struct openssl *api = &pump->context->api;
    if (!server) {
        api->SSL_set_accept_state(pump->ssl);
        return true;
    }
    api->SSL_set_connect_state(pump->ssl);
    X509_VERIFY_PARAM *check = api->SSL_get0_param(pump->ssl);
    if (server->is_address)
        return api->X509_VERIFY_PARAM_set1_ip_asc(check, server->text) == 1;
    struct host name = *server; /* SSL_ctrl takes no const */
    return api->X509_VERIFY_PARAM_set1_host(check, name.text, 0) == 1 &&
           api->SSL_ctrl(pump->ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                         name.text) == 1;
}

struct tls_pump *tls_start(struct tls_pumps *pumps, struct tls_context *context, int fd,
                           const struct host *server, tls_done *done, void *argument)
{
    struct tls_pump *pump = malloc(sizeof *pump);
    if (!pump) {
        fd_close(&fd);
        return NULL;
    }
    *pump = (struct tls_pump){.pumps = pumps,
                              .context = context,
                              .wire = fd,
                              .plain = -1,
                              .done = done,
                              .argument = argument};
    atomic_fetch_add(&context->references, 1);
    LIST_INSERT_HEAD(&pumps->all, pump, link);
    pumps->count++;
    pump->ssl = context->api.SSL_new(context->shared);
    if (!pump->ssl || context->api.SSL_set_fd(pump->ssl, fd) != 1 || !take_role(pump, server) ||
        !watch(pump, fd, WIRE_READABLE, WIRE_WRITABLE)) {
        destroy(pump, true);
        return NULL;
    }
    event_active(pump->events[WIRE_READABLE], EV_READ, 0);
    return pump;
}

void tls_cancel(struct tls_pump *pump)
{
    destroy(pump, true);
}

struct tls_pumps *tls_pumps_new(struct event_base *base)
{
    struct tls_pumps *pumps = malloc(sizeof *pumps);
    if (pumps)
        *pumps = (struct tls_pumps){.base = base, .listener = -1};
    return pumps;
}

void tls_pumps_limit_stalls(struct tls_pumps *pumps, uint64_t ms)
{
    pumps->stall_ms = ms;
}

void tls_pumps_free(struct tls_pumps *pumps)
{
    if (!pumps)
        return;
    for (struct tls_pump *pump = LIST_FIRST(&pumps->all), *next; pump; pump = next) {
        next = LIST_NEXT(pump, link);
        destroy(pump, true);
    }
    fd_close(&pumps->listener);
    free(pumps);
}

size_t tls_pumps_count(const struct tls_pumps *pumps)
{
    return pumps->count;
}

bool tls_pumps_unsent(const struct tls_pumps *pumps, uint64_t *position)
{
    bool any = false;
    for (const struct tls_pump *pump = LIST_FIRST(&pumps->all); pump;
         pump = LIST_NEXT(pump, link)) {
        if (pump->done)
            continue;
        size_t size = socket_unread(pump->plain) + (pump->outward.end - pump->outward.start) +
                      socket_unsent(pump->wire);
        if (size)
            *position += size + pump->active_ms;
        any |= size != 0;
    }
    return any;
}
