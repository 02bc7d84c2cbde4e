#include "proxy/session.h"

#include "base/clock.h"
#include "base/fd.h"
#include "proxy/session_log.h"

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

/* Activity only notes the time, and the timer is moved when it fires: that is far cheaper. */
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

static void leave(const struct proxy *proxy, void *conn)
{
    if (proxy->auth_ops->leave)
        proxy->auth_ops->leave(conn);
}

struct session *session_new(struct proxy *proxy, int client, void *conn)
{
    struct session *session = calloc(1, sizeof *session);
    struct request *request = calloc(1, sizeof *request);
    if (!session || !request) {
        free(session);
        free(request);
        fd_close(&client);
        leave(proxy, conn);
        return NULL;
    }
    session->proxy = proxy;
    session->conn = conn;
    session->request = request;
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

void session_drop_request(struct session *session)
{
    const struct sink *sink = session->proxy->sink;
    struct request *request = session->request;
    if (!request)
        return;
    if (request->dial)
        dial_cancel(request->dial);
    if (request->question && sink->withdraw)
        sink->withdraw(sink->context, request->question);
    free(request->exchange.authorization);
    free(request->url);
    free(request);
    session->request = NULL;
}

static void session_free(struct session *session)
{
    session_drop_request(session);
    set_timer(session, 0);
    stream_close(&session->client);
    stream_close(&session->server);
    session_log_close(session);
    leave(session->proxy, session->conn);
    *session->link = session->next;
    if (session->next)
        session->next->link = session->link;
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

enum step session_enter(struct session *session, session_stage *stage)
{
    session->stage = stage;
    return STEP_AGAIN;
}

enum admission session_admit(struct session *session, const struct credentials *credentials)
{
    struct request *request = session->request;
    request->admission =
        session->proxy->auth_ops->admit(session->conn, session, credentials, &request->rules);
    return request->admission;
}
