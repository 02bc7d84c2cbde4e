/* Reads a client's HTTP requests, authenticates each, and passes it to session_decide. */
#include "base/text.h"
#include "proxy/session.h"
#include "proxy/wire/http_message.h"
#include <string.h>

enum step http_refuse(struct session *session, unsigned status, const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    http_write_refusal(&out, status, text, !text_equal(session->request->action, "HEAD"));
    if (out.failed)
        return STEP_ABORT;
    stream_write(&session->client, out.data, out.size);
    return session_finish(session);
}

static enum step http_send_refusal(struct session *session, struct reply reply, const char *text)
{
    return http_refuse(session, reply.http, text);
}

static enum step refuse_malformed(struct session *session, unsigned status, const char *problem)
{
    AUTO_BUFFER struct buffer text = {0};
    sink_debug(session->proxy->sink, "refused an HTTP request: %s", problem);
    text_add_line(&text, "picket can't serve this request: ", problem);
    return http_refuse(session, status, buffer_text(&text));
}

static enum step http_send_established(struct session *session, const struct dial_result *result)
{
    (void)result;
    static const char reply[] = "HTTP/1.1 200 Connection established\r\n\r\n";
    stream_write(&session->client, reply, sizeof reply - 1);
    return tunnel_start(session);
}

static const struct frontend_ops connect_frontend = {LAYER_HTTP, false, http_send_refusal,
                                                     http_send_established};
static const struct frontend_ops plain_frontend = {LAYER_HTTP, true, http_send_refusal,
                                                   forward_start};

static enum admission http_authenticate(struct session *session, const struct http_head *head)
{
    struct credentials credentials;
    struct span value = http_field(head, "Proxy-Authorization");
    bool given = value.at && credentials_from_basic(&credentials, value.at, value.size);
    return session_admit(session, given ? &credentials : NULL);
}

/* The head of a plain request stays in the input, because how it is rewritten depends on whether
 * the next hop is the origin or a parent proxy. */
static enum step decide_request(struct session *session, const struct http_head *head,
                                const struct http_target *target,
                                const struct net_rules *last_rules)
{
    struct request *request = session->request;
    /* These must be tunnelled through a parent proxy. It would echo our password in its reply to
     * TRACE, and would take an upgrade as meant for itself. */
    request->needs_tunnel = head->upgrade || span_is(head->method, "TRACE");
    if (target->tunnel || request->rules.network != last_rules ||
        (request->needs_tunnel && request->exchange.to_parent) ||
        !host_equal(&request->target.host, &target->endpoint.host) ||
        request->target.port != target->endpoint.port)
        forward_drop_server(session);
    request->target = target->endpoint;
    request->frontend = target->tunnel ? &connect_frontend : &plain_frontend;
    if (target->tunnel) {
        stream_consume(&session->client, head->size);
        return session_decide(session);
    }
    struct buffer url = {0};
    http_target_describe(target, &url);
    request->url = buffer_take(&url);
    return request->url ? session_decide(session) : STEP_ABORT;
}

static enum step handle_request(struct session *session, const struct http_head *head)
{
    struct request *request = session->request;
    struct http_target target;
    struct error error;
    const struct net_rules *last_rules = request->rules.network;
    memcpy(request->action, head->method.at, head->method.size);
    request->action[head->method.size] = '\0';
    if (!http_target_parse(&target, head, &error))
        return refuse_malformed(session, 400, error.text);
    switch (http_authenticate(session, head)) {
    case ADMIT_YES:
        return decide_request(session, head, &target, last_rules);
    case ADMIT_LATER:
        return session->client.reset || session->expired ? STEP_CLOSE : STEP_WAIT;
    case ADMIT_BUSY:
        return http_refuse(session, 429, "This client is over a limit of the proxy; try later\n");
    default:
        if (!session->proxy->auth_ops->takes_passwords(session->conn))
            return http_refuse(session, 403, "This proxy doesn't know this client\n");
        return http_refuse(session, 407, "This proxy needs a valid user name and password\n");
    }
}

/* An idle origin connection can't be reused once the origin has closed it or sent unexpected
 * bytes. */
static void drop_stale_server(struct session *session)
{
    stream_fill(&session->server, 1);
    if (session->server.ended || stream_input(&session->server).left)
        forward_drop_server(session);
}

enum step http_start(struct session *session)
{
    struct stream *client = &session->client;
    struct http_head head;
    drop_stale_server(session);
    stream_fill(client, SESSION_INPUT_LIMIT);
    struct cursor in = stream_input(client);
    enum parse_status status =
        http_parse_request(&head, in.at, in.left, &session->request->scanned);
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
        return refuse_malformed(session, 408, "its head did not arrive in time");
    return client->ended || session->expired ? STEP_CLOSE : STEP_WAIT;
}

enum step http_next_request(struct session *session)
{
    struct request *request = session->request;
    free(request->url);
    request->url = NULL;
    request->action[0] = '\0';
    session->between_requests = true;
    session_deadline(session, session->proxy->timeouts.keep_alive);
    return session_enter(session, http_start);
}
