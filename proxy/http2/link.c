#include "proxy/http2/link.h"

#include "proxy/http2/call.h"
#include "proxy/route.h"

struct http2_link {
    struct session *session;
    struct http2_peer client, server;
    TAILQ_HEAD(, http2_call) calls; /* oldest first */
    size_t call_count;
};

/* Streams that were reset count until the next sweep, so one read may bring this many. */
#define CALL_LIMIT ((size_t)10 * HTTP2_STREAM_LIMIT)

static struct http2_half *accept_call(void *argument)
{
    struct http2_link *link = argument;
    struct http2_call *call = link->call_count < CALL_LIMIT ? http2_call_new(link->session) : NULL;
    if (!call)
        return NULL;
    TAILQ_INSERT_TAIL(&link->calls, call, link);
    link->call_count++;
    return &call->client;
}

static void drop_call(struct http2_link *link, struct http2_call *call)
{
    TAILQ_REMOVE(&link->calls, call, link);
    link->call_count--;
    http2_call_free(call);
}

static void free_link(struct http2_link *link)
{
    http2_peer_close(&link->client);
    http2_peer_close(&link->server);
    for (struct http2_call *call = TAILQ_FIRST(&link->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        drop_call(link, call);
    }
    struct route *route = link->session->route;
    if (route->dial)
        dial_cancel(route->dial);
    route->dial = NULL;
    route->http2 = NULL;
    free(link);
}

static void drop_server_peer(struct http2_link *link)
{
    http2_peer_close(&link->server);
    session_drop_server(link->session);
}

static void fail_waiting_calls(struct http2_link *link, const struct dial_result *result)
{
    for (struct http2_call *call = TAILQ_FIRST(&link->calls); call; call = TAILQ_NEXT(call, link))
        if (call->state == CALL_AWAITING_SERVER)
            http2_call_fail(call, result);
}

static const struct dial_result no_memory = {DIAL_FAILED, .detail = "out of memory"};

/* The waiting calls are sent before anything is read, so a server that hangs up at once fails them,
 * and isn't dialled without end. */
static void use_server(struct http2_link *link, struct stream *stream)
{
    struct session *session = link->session;
    stream_take(&session->server, &session->proxy->streams, stream, session);
    if (!http2_peer_open(&link->server)) {
        drop_server_peer(link);
        fail_waiting_calls(link, &no_memory);
    }
    for (struct http2_call *call = TAILQ_FIRST(&link->calls); call; call = TAILQ_NEXT(call, link))
        if (call->state == CALL_AWAITING_SERVER)
            http2_call_send(call, &link->server);
}

static void dial_server(struct http2_link *link);

static void on_server_dialled(void *argument, const struct dial_result *result)
{
    struct http2_link *link = argument;
    struct route *route = link->session->route;
    route->dial = NULL;
    if (result->status == DIAL_CONNECTED) {
        use_server(link, result->stream);
    } else if (result->status == DIAL_DENIED && route->rules.binding && !route->report_only) {
        route->verdict = result->verdict;
        route->report_only = true;
        for (struct http2_call *call = TAILQ_FIRST(&link->calls); call;
             call = TAILQ_NEXT(call, link)) {
            if (call->state != CALL_AWAITING_SERVER)
                continue;
            exchange_set_verdict(&call->chain->exchange, &result->verdict, NULL);
            call->chain->exchange.report_only = true;
        }
        dial_server(link);
    } else {
        fail_waiting_calls(link, result);
    }
    session_resume(link->session);
}

static void dial_server(struct http2_link *link)
{
    struct route *route = link->session->route;
    struct dial_request request = route_dial_request(link->session);
    request.http2 = true;
    route->dial = outbound_dial(route->rules.outbound, &request, on_server_dialled, link);
    if (!route->dial)
        fail_waiting_calls(link, &no_memory);
}

static void find_server(struct http2_link *link, struct http2_call *call)
{
    if (link->server.going_away)
        http2_call_turn_away(call);
    else if (link->server.session && http2_peer_has_room(&link->server))
        http2_call_send(call, &link->server);
    else if (!link->server.session && !link->session->route->dial)
        dial_server(link);
}

static void advance_calls(struct http2_link *link)
{
    for (struct http2_call *call = TAILQ_FIRST(&link->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (call->client.closed) {
            drop_call(link, call);
            continue;
        }
        http2_call_advance(call);
        if (call->state == CALL_AWAITING_SERVER)
            find_server(link, call);
    }
}

static enum step close_link(struct http2_link *link)
{
    struct session *session = link->session;
    free_link(link);
    return session_finish(session);
}

/* Sending frees window and closes streams, so the calls are advanced until nothing more moves. */
static enum step http2_stage(struct session *session)
{
    struct http2_link *link = session->route->http2;
    struct buffer *spare = &session->proxy->message;
    if (session->expired)
        return STEP_ABORT;
    for (bool moved = true; moved;) {
        moved = false;
        if (!http2_peer_receive(&link->client) || session->client.write_failed)
            return close_link(link);
        bool server_lost = link->server.session && !http2_peer_receive(&link->server);
        if (link->server.going_away || session->proxy->draining)
            http2_peer_go_away(&link->client);
        if (server_lost)
            drop_server_peer(link);
        advance_calls(link);
        if (link->server.session && !http2_peer_send(&link->server, spare, &moved)) {
            drop_server_peer(link);
            moved = true;
        }
        if (!http2_peer_send(&link->client, spare, &moved))
            return close_link(link);
    }
    session->between_requests = !link->call_count && !stream_blocked(&session->client);
    return STEP_WAIT;
}

enum step http2_start(struct session *session)
{
    struct http2_link *link = calloc(1, sizeof *link);
    if (!link)
        return STEP_ABORT;
    const struct nghttp2 *api = session->proxy->nghttp2;
    link->session = session;
    link->client =
        (struct http2_peer){api, .stream = &session->client, .accept = accept_call, .owner = link};
    link->server = (struct http2_peer){api, .stream = &session->server};
    TAILQ_INIT(&link->calls);
    session->route->http2 = link;
    session->route->free_http2 = free_link;
    session_write_record(session);
    session_watch_idle(session);
    return http2_peer_open(&link->client) ? session_enter(session, http2_stage) : STEP_ABORT;
}
