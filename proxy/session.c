#include "proxy/session.h"

#include "base/clock.h"
#include "base/fd.h"
#include "proxy/io/sockets.h"

enum {
    LINGER_MS = 5000,
    POLL_MS = 20,
};

static void set_timer(struct session *session, uint64_t ms)
{
    const struct timeval delay = {(time_t)(ms / 1000), (suseconds_t)(ms % 1000 * 1000)};
    if (!ms && session->timing)
        evtimer_del(&session->timer);
    session->timing = ms != 0;
    session->expired = ms && evtimer_add(&session->timer, &delay) != 0;
}

void session_deadline(struct session *session, uint64_t ms)
{
    session->watching_idle = false;
    set_timer(session, ms);
}

void session_watch_idle(struct session *session)
{
    set_timer(session, session->proxy->timeouts.idle);
    session->watching_idle = session->timing;
    if (session->watching_idle)
        session->active_at = clock_ms();
}

/* Activity only updates `active_at`, and the idle timer is pushed back here when it fires. That is
 * far cheaper than resetting the timer at each read. */
static void on_timer(evutil_socket_t unused, short what, void *argument)
{
    (void)unused;
    (void)what;
    struct session *session = argument;
    uint64_t limit = session->proxy->timeouts.idle, idle = clock_ms() - session->active_at;
    session->timing = false;
    if (session->watching_idle && (!limit || idle < limit))
        set_timer(session, limit ? limit - idle : 0);
    else
        session->expired = true;
    session_run(session, STEP_AGAIN);
}

void session_on_event(evutil_socket_t fd, short what, void *argument)
{
    struct session *session = argument;
    stream_ready(fd == session->client.fd ? &session->client : &session->server, what);
    if (session->watching_idle)
        session->active_at = clock_ms();
    session_run(session, STEP_AGAIN);
}

static void notify_closed(const struct proxy *proxy, void *conn)
{
    if (proxy->auth_ops->leave)
        proxy->auth_ops->leave(conn);
}

struct session *session_new(struct proxy *proxy, int client, void *conn)
{
    struct session *session = calloc(1, sizeof *session);
    struct route *route = calloc(1, sizeof *route);
    if (!session || !route) {
        free(session);
        free(route);
        fd_close(&client);
        notify_closed(proxy, conn);
        return NULL;
    }
    session->proxy = proxy;
    session->conn = conn;
    session->route = route;
    session->next = proxy->sessions;
    session->link = &proxy->sessions;
    if (session->next)
        session->next->link = &session->next;
    proxy->sessions = session;
    session->server.fd = -1;
    stream_open(&session->client, &proxy->streams, client, session);
    evtimer_assign(&session->timer, proxy->streams.base, on_timer, session);
    return session;
}

const char *session_program(const struct session *session)
{
    const struct proxy *proxy = session->proxy;
    return proxy->name_client ? proxy->name_client(proxy->name_argument, session->client.fd) : NULL;
}

void session_drop_exchange(struct session *session)
{
    exchange_free(session->chain);
    session->chain = NULL;
}

void session_drop_route(struct session *session)
{
    const struct sink *sink = session->proxy->sink;
    struct route *route = session->route;
    session_drop_exchange(session);
    if (!route)
        return;
    if (route->http2)
        route->free_http2(route->http2);
    if (route->dial)
        dial_cancel(route->dial);
    if (route->question && sink->withdraw)
        sink->withdraw(sink->context, route->question);
    free(route->authorization);
    free(route);
    session->route = NULL;
}

void session_drop_server(struct session *session)
{
    struct route *route = session->route;
    stream_close(&session->server);
    free(route->authorization);
    route->authorization = NULL;
    route->to_parent = false;
}

void session_drop_stale_server(struct session *session)
{
    stream_fill(&session->server, 1);
    if (session->server.ended || stream_input(&session->server).left)
        session_drop_server(session);
}

void session_write_record(struct session *session)
{
    struct session_log *log = &session->log;
    struct record *record = log->record;
    if (!record)
        return;
    record->status = log->status;
    record->finished = session->proxy->shared;
    if (record->finished) {
        record->bytes_sent = session->server.sent - log->sent;
        record->bytes_received = session->server.received - log->received;
        record->duration_ms = clock_ms() - log->started;
    }
    sink_record(session->proxy->sink, record);
    free(record);
    log->record = NULL;
}

static void session_free(struct session *session)
{
    session_drop_route(session);
    set_timer(session, 0);
    stream_close(&session->client);
    stream_close(&session->server);
    session_write_record(session);
    notify_closed(session->proxy, session->conn);
    *session->link = session->next;
    if (session->next)
        session->next->link = session->link;
    free(session->unread_target);
    free(session);
}

void session_run(struct session *session, enum step step)
{
    while (step == STEP_AGAIN)
        step = session->stage(session);
    if (step == STEP_WAIT && stream_watch(&session->client) && stream_watch(&session->server))
        return;
    if (step != STEP_CLOSE) {
        stream_abort(&session->client);
        stream_abort(&session->server);
    }
    session_free(session);
}

void session_resume(struct session *session)
{
    session_run(session, STEP_AGAIN);
}

void session_abort(struct session *session)
{
    session_run(session, STEP_ABORT);
}

enum step session_enter(struct session *session, session_stage *stage)
{
    session->stage = stage;
    return STEP_AGAIN;
}

enum admission session_admit(struct session *session, const struct credentials *credentials)
{
    struct route *route = session->route;
    route->admission =
        session->proxy->auth_ops->admit(session->conn, session, credentials, &route->rules);
    return route->admission;
}

static void discard_input(struct stream *stream)
{
    do {
        stream_fill(stream, SESSION_INPUT_LIMIT);
        stream_consume(stream, stream_input(stream).left);
    } while (stream->readable && !stream->ended);
}

/* Closing a socket with unread input sends a reset, which can destroy the reply before the client
 * reads it. So this half-closes, and discards input until the client closes too. */
static enum step lingering_close(struct session *session)
{
    struct stream *client = &session->client;
    discard_input(client);
    if (stream_blocked(client))
        return session->expired ? STEP_ABORT : STEP_WAIT;
    if (client->ended || client->write_failed || session->expired)
        return STEP_CLOSE;
    if (!client->shut) {
        stream_shut(client);
        session_deadline(session, LINGER_MS);
    }
    return STEP_WAIT;
}

enum step session_finish(struct session *session)
{
    session_drop_server(session);
    session_write_record(session);
    session_drop_exchange(session);
    session_watch_idle(session);
    return session_enter(session, lingering_close);
}

/* A reset discards whatever the kernel has not sent yet. No event says when the send queue is
 * empty, so this polls. */
static enum step await_sent(struct session *session)
{
    struct stream *survivor = session->client.pool ? &session->client : &session->server;
    if (!survivor->pool)
        return STEP_ABORT;
    discard_input(survivor);
    size_t unsent = stream_output_size(survivor) + socket_unsent(survivor->fd);
    if (unsent != session->unsent)
        session->active_at = clock_ms();
    session->unsent = unsent;
    if (!unsent || survivor->reset || survivor->write_failed ||
        clock_ms() - session->active_at > LINGER_MS)
        return STEP_ABORT;
    if (!session->timing)
        session_deadline(session, POLL_MS);
    return STEP_WAIT;
}

enum step session_fail(struct session *session, struct stream *failed)
{
    stream_abort(failed);
    session_deadline(session, 0);
    session->active_at = clock_ms();
    return session_enter(session, await_sent);
}
