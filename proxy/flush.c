/* Delivers what a sandbox sent before it ended. With no sandbox the kernel would do that after the
 * process had gone; here the bytes are in sockets that only the relay can empty. */
#include "proxy/proxy.h"

#include "base/clock.h"
#include "proxy/io/sockets.h"
#include "proxy/session.h"

enum {
    GRACE_MS = 1000, /* for a connection that is being made, or has no bytes waiting */
    TICK_MS = 20,    /* no event says that the kernel's send queue has shrunk */
};

static const struct stream *inner_stream(const struct session *session)
{
    return session->inbound ? &session->server : &session->client;
}

static const struct stream *outer_stream(const struct session *session)
{
    return session->inbound ? &session->client : &session->server;
}

/* Returns how many of the sandbox's bytes would be lost if the session ended now. After a normal
 * close the kernel still sends its queue, but not after a reset. */
static uint64_t bytes_waiting(const struct session *session)
{
    const struct stream *inner = inner_stream(session), *outer = outer_stream(session);
    if (outer->write_failed || (stream_delivered(inner, outer) && !inner->reset))
        return 0;
    uint64_t size = stream_input(inner).left + stream_output_size(outer);
    if (inner->pool)
        size += socket_unread(inner->fd);
    return outer->pool ? size + socket_unsent(outer->fd) : size;
}

static bool is_settled(const struct session *session)
{
    const struct stream *inner = inner_stream(session), *outer = outer_stream(session);
    if (session->chain && !session->route->http1.sent)
        return false;
    return (!inner->pool || stream_delivered(inner, outer)) && !bytes_waiting(session);
}

/* A client that sent a short HTTP request or a ClientHello, and left before the server was reached,
 * has given up and knows it. Bytes that follow a whole request aren't for the server either. */
static bool has_cargo(const struct session *session)
{
    const struct route *route = session->route;
    uint64_t size = bytes_waiting(session);
    if (!size || outer_stream(session)->pool)
        return size != 0;
    if (!route || !route->dial)
        return false;
    struct cursor in = stream_input(&session->client);
    return size >= SESSION_INPUT_LIMIT || (!session->chain && cursor_u8(&in) != TLS_HANDSHAKE);
}

struct flush_state {
    bool settled, cargo;
    uint64_t position; /* changes whenever bytes move outwards */
};

static struct flush_state survey(const struct proxy *proxy)
{
    struct flush_state state = {.settled = true};
    for (const struct session *session = proxy->sessions; session; session = session->next) {
        if (is_settled(session))
            continue;
        const struct stream *outer = outer_stream(session);
        state.settled = false;
        state.cargo |= has_cargo(session);
        state.position +=
            outer->sent - stream_output_size(outer) - (outer->pool ? socket_unsent(outer->fd) : 0);
    }
    return state;
}

/* A tunnel has forgotten its target's name, so it goes by the address. */
static void name_peer(const struct session *session, char out[ENDPOINT_TEXT_SIZE])
{
    struct sockaddr_storage storage;
    socklen_t size = sizeof storage;
    struct address address;
    struct endpoint peer = {.host.text = "unknown"};
    if (session->route && session->route->target.port)
        peer = session->route->target;
    else if (getpeername(outer_stream(session)->fd, (struct sockaddr *)&storage, &size) == 0 &&
             address_from_socket(&address, &peer.port, (struct sockaddr *)&storage))
        host_from_address(&peer.host, &address);
    endpoint_format(&peer, out);
}

static void report_cuts(const struct proxy *proxy)
{
    for (const struct session *session = proxy->sessions; session; session = session->next) {
        char peer[ENDPOINT_TEXT_SIZE];
        if (!has_cargo(session))
            continue;
        name_peer(session, peer);
        sink_notice(proxy->sink, NOTICE_CUT, peer, NULL);
    }
}

static void on_tick(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what, (void)argument;
}

static void relay_while_moving(struct proxy *proxy, const struct flush_limits *limits)
{
    uint64_t moved_at = clock_ms(), cargo_at = moved_at, position = 0;
    for (;;) {
        struct flush_state state = survey(proxy);
        uint64_t now = clock_ms();
        if (state.position != position)
            moved_at = now;
        if (state.cargo)
            cargo_at = now;
        position = state.position;
        if (state.settled || now - moved_at >= limits->stall_ms || now - cargo_at >= GRACE_MS ||
            (limits->until_ms && now >= *limits->until_ms) ||
            event_base_loop(proxy->streams.base, EVLOOP_ONCE) != 0)
            return;
    }
}

bool proxy_flush(struct proxy *proxy, const struct flush_limits *limits)
{
    struct event_base *base = proxy->streams.base;
    struct event tick;
    event_assign(&tick, base, -1, EV_PERSIST, on_tick, NULL);
    if (event_add(&tick, &(struct timeval){.tv_usec = TICK_MS * 1000L}) == 0 &&
        event_base_loop(base, EVLOOP_ONCE | EVLOOP_NONBLOCK) == 0)
        relay_while_moving(proxy, limits);
    event_del(&tick);
    report_cuts(proxy);
    return !survey(proxy).cargo;
}
