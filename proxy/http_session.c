#include "proxy/http_session.h"

#include "base/text.h"
#include "proxy/forward.h"
#include "proxy/route.h"
#include "proxy/session_log.h"
#include "proxy/terminate.h"
#include "proxy/tunnel.h"
#include <string.h>

static enum step http_send_refusal(struct session *session, struct reply reply, const char *text)
{
    return forward_refuse(session, reply.http, text);
}

static enum step refuse_malformed(struct session *session, unsigned status, const char *problem)
{
    AUTO_BUFFER struct buffer text = {0};
    sink_debug(session->proxy->sink, "refused an HTTP request: %s", problem);
    text_add_line(&text, "picket can't serve this request: ", problem);
    return forward_refuse(session, status, buffer_text(&text));
}

enum step http_enter_tunnel(struct session *session)
{
    return session->route->termination.reasons ? terminate_start(session, http_start)
                                               : tunnel_start(session);
}

static enum step http_send_established(struct session *session)
{
    static const char reply[] = "HTTP/1.1 200 Connection established\r\n\r\n";
    stream_write(&session->client, reply, sizeof reply - 1);
    return http_enter_tunnel(session);
}

static enum step http_next_request(struct session *session)
{
    if (session->route->tunnel.open)
        terminate_note_request(session);
    session->route->head_only = false;
    session->between_requests = true;
    session_deadline(session, session->proxy->timeouts.keep_alive);
    return session_enter(session, http_start);
}

static const struct frontend_ops connect_frontend = {LAYER_HTTP, http_send_refusal,
                                                     http_send_established};
static const struct frontend_ops forward_frontend = {LAYER_HTTP, http_send_refusal, forward_send,
                                                     forward_filter, http_next_request};

static enum admission http_authenticate(struct session *session, const struct http_head *head)
{
    struct credentials credentials;
    struct span value = http_field(head, "Proxy-Authorization");
    bool given = value.at && credentials_from_basic(&credentials, value.at, value.size);
    return session_admit(session, given ? &credentials : NULL);
}

static bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
    return a->port == b->port && host_equal(&a->host, &b->host);
}

static enum step route_request(struct session *session, const struct http_head *head,
                               struct http_request *request, const struct net_rules *last_rules)
{
    struct route *route = session->route;
    bool tunnel = !request->path;
    /* These must be tunnelled through a parent proxy. It would echo our password in its reply to
     * TRACE, and would take an upgrade as meant for itself. */
    route->needs_tunnel = head->upgrade || span_is(head->method, "TRACE");
    if (tunnel || route->rules.network != last_rules || (route->needs_tunnel && route->to_parent) ||
        route->secure != request->secure || !endpoint_equal(&route->target, &request->target))
        session_drop_server(session);
    route->target = request->target;
    route->secure = request->secure;
    route->frontend = tunnel ? &connect_frontend : &forward_frontend;
    if (!tunnel && !forward_prepare(session, request, head))
        return STEP_ABORT;
    stream_consume(&session->client, head->size);
    return route_decide(session);
}

/* The client was admitted when it opened the tunnel, and the request may name no other target. In a
 * sandbox it meets the newest rules, so that a grant needs no new connection. */
static enum step route_inner_request(struct session *session, const struct http_head *head,
                                     struct http_request *request)
{
    struct route *route = session->route;
    const struct net_rules *last_rules = route->rules.network;
    terminate_note_request(session);
    if (!session->proxy->shared)
        route->rules = session->proxy->rules;
    if (endpoint_equal(&request->target, &route->target))
        return route_request(session, head, request, last_rules);
    const struct verdict verdict = termination_denial(&route->termination, TERMINATION_OTHER_HOST);
    request->target = route->target;
    route->frontend = &forward_frontend;
    session_log_begin(session);
    return forward_prepare(session, request, head) ? route_deny(session, &verdict) : STEP_ABORT;
}

static enum step handle_request(struct session *session, const struct http_head *head)
{
    __attribute__((cleanup(http_request_free))) struct http_request request = {0};
    struct route *route = session->route;
    struct error error;
    const struct net_rules *last_rules = route->rules.network;
    const struct http_origin origin = {route->target, route->secure};
    bool valid =
        http_request_from_head(&request, head, route->tunnel.open ? &origin : NULL, &error);
    route->head_only = text_equal(request.method, "HEAD");
    if (!valid)
        return refuse_malformed(session, 400, error.text);
    if (route->tunnel.open)
        return route_inner_request(session, head, &request);
    switch (http_authenticate(session, head)) {
    case ADMIT_YES:
        return route_request(session, head, &request, last_rules);
    case ADMIT_LATER:
        return session->client.reset || session->expired ? STEP_CLOSE : STEP_WAIT;
    case ADMIT_BUSY:
        return forward_refuse(session, 429,
                              "This client is over a limit of the proxy; try later\n");
    default:
        if (!session->proxy->auth_ops->takes_passwords(session->conn))
            return forward_refuse(session, 403, "This proxy doesn't know this client\n");
        return forward_refuse(session, 407, "This proxy needs a valid user name and password\n");
    }
}

enum step http_start(struct session *session)
{
    struct stream *client = &session->client;
    struct http_head head;
    session_drop_stale_server(session);
    stream_fill(client, SESSION_INPUT_LIMIT);
    struct cursor in = stream_input(client);
    enum parse_status status = http_parse_request(&head, in.at, in.left, &session->route->scanned);
    /* The empty line that some clients send after a body doesn't begin a request. */
    if (session->between_requests && in.left > strlen("\r\n")) {
        session->between_requests = false;
        session_deadline(session, session->proxy->timeouts.handshake);
    }
    if (status == PARSE_DONE)
        return handle_request(session, &head);
    if (status == PARSE_INVALID)
        return refuse_malformed(session, head.refusal, head.problem);
    if (session->expired && !session->between_requests)
        return refuse_malformed(session, 408, "its headers did not arrive in time");
    return client->ended || session->expired ? STEP_CLOSE : STEP_WAIT;
}
