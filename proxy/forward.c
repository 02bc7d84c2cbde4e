/* Forwards one plain HTTP request and its response, streaming both directions at once. */
#include "base/text.h"
#include "proxy/session.h"
#include "proxy/session_log.h"
#include "proxy/wire/http_message.h"
#include <string.h>

void forward_drop_server(struct session *session)
{
    struct request *request = session->request;
    stream_close(&session->server);
    free(request->exchange.authorization);
    request->exchange.authorization = NULL;
    request->exchange.to_parent = false;
}

/* Relays as much of a body as has arrived and the destination will take. */
static void relay_body(struct http_body *body, struct stream *from, struct stream *to)
{
    size_t moved = 1;
    while (moved && body->state != BODY_DONE && !stream_blocked(to)) {
        if (http_body_opaque(body) && !stream_input(from).left) {
            moved = stream_move(from, to, http_body_opaque(body));
            http_body_skip(body, moved);
            continue;
        }
        stream_fill(from, SESSION_INPUT_LIMIT);
        struct cursor in = stream_input(from);
        moved = http_body_scan(body, in.at, in.left);
        stream_write(to, in.at, moved);
        stream_consume(from, moved);
    }
}

/* Sends a head, with as much of its body as has arrived, in one packet if it fits. */
static bool send_head(struct buffer *head, struct http_body *body, struct stream *from,
                      struct stream *to)
{
    struct cursor in = stream_input(from);
    size_t size = http_body_scan(body, in.at, in.left);
    buffer_add(head, in.at, size);
    stream_consume(from, size);
    if (!head->failed)
        stream_write(to, head->data, head->size);
    return !head->failed;
}

static enum step refuse_exchange(struct session *session, unsigned status, const char *what,
                                 const char *why)
{
    AUTO_BUFFER struct buffer text = {0};
    sink_debug(session->proxy->sink, "%s: %s: %s", session->request->url, what, why);
    buffer_printf(&text, "picket %s: %s\n", what, why);
    session_log_answer(session, (struct reply){.http = status});
    stream_abort(&session->server);
    return http_refuse(session, status, buffer_text(&text));
}

static enum step refuse_response(struct session *session, const char *why)
{
    return refuse_exchange(session, 502, "got no usable response", why);
}

/* An origin may close a kept-alive connection just as a request is sent on it. A GET or HEAD
 * without a body is retried on a new connection. Otherwise the client sees the close, as it would
 * without a proxy. */
static enum step on_server_closed(struct session *session)
{
    if (!session->request->exchange.reused || stream_input(&session->server).left)
        return refuse_response(session, "the server closed the connection");
    return session->request->exchange.kept_head ? session_dial(session) : session_finish(session);
}

static const char *response_problem(const struct exchange *exchange,
                                    const struct http_head *response)
{
    if (response->status == 101 && (!exchange->upgrade || exchange->request.state != BODY_DONE))
        return "the server switched protocols unasked";
    if (response->chunked && !exchange->minor)
        return "the server sent chunks to an HTTP/1.0 client";
    if (response->status == 407)
        return exchange->to_parent ? "the parent proxy wants a valid user name and password"
                                   : "the server asked for a proxy's password";
    return NULL;
}

/* Squid's error pages quote the request, and many versions include the Proxy-Authorization field.
 * The client must not see the parent's password. */
static enum step withhold_error_page(struct session *session, unsigned status, struct span code)
{
    char why[80];
    text_format(why, sizeof why, "%.*s", (int)code.size, code.at);
    return refuse_exchange(session, status, "got an error from the parent proxy", why);
}

static void note_final_response(struct session *session, const struct http_head *response)
{
    struct exchange *exchange = &session->request->exchange;
    exchange->answered = true;
    exchange->reusable = exchange->persistent && response->persistent;
    if (exchange->response.state == BODY_UNTIL_CLOSE || exchange->request.state != BODY_DONE ||
        session->proxy->draining)
        exchange->persistent = false;
    session_log_answer(session, (struct reply){.http = response->status});
}

static enum step forward_response_head(struct session *session, const struct http_head *response)
{
    struct exchange *exchange = &session->request->exchange;
    AUTO_BUFFER struct buffer out = {0};
    const char *problem = response_problem(exchange, response);
    if (problem)
        return refuse_response(session, problem);
    struct span squid_error = http_field(response, "X-Squid-Error");
    if (exchange->authorization && squid_error.at && response->status >= 400)
        return withhold_error_page(session, response->status, squid_error);
    stream_consume(&session->client, exchange->kept_head);
    exchange->kept_head = 0;
    exchange->response = http_response_body(response, session->request->action);
    if (response->status >= 200 || response->status == 101)
        note_final_response(session, response);
    if (exchange->answered || exchange->minor)
        http_write_response(&out, response, exchange->persistent);
    stream_consume(&session->server, response->size);
    if (!send_head(&out, &exchange->response, &session->server, &session->client))
        return STEP_ABORT;
    return response->status == 101 ? tunnel_start(session) : STEP_AGAIN;
}

static enum step read_response_head(struct session *session)
{
    struct stream *server = &session->server;
    struct http_head head;
    if (stream_blocked(&session->client))
        return STEP_WAIT;
    stream_fill(server, SESSION_INPUT_LIMIT);
    struct cursor in = stream_input(server);
    enum parse_status status =
        http_parse_response(&head, in.at, in.left, &session->request->scanned);
    if (status == PARSE_DONE)
        return forward_response_head(session, &head);
    if (status == PARSE_INVALID)
        return refuse_response(session, head.problem);
    return server->ended ? on_server_closed(session) : STEP_WAIT;
}

static enum step finish_exchange(struct session *session)
{
    struct exchange *exchange = &session->request->exchange;
    session_log_close(session);
    if (!exchange->persistent || session->proxy->draining)
        return session_finish(session);
    if (stream_blocked(&session->client))
        return STEP_WAIT;
    if (!exchange->reusable || stream_blocked(&session->server) || session->server.write_failed)
        forward_drop_server(session);
    return http_next_request(session);
}

static enum step read_response_body(struct session *session)
{
    struct http_body *body = &session->request->exchange.response;
    struct stream *server = &session->server;
    relay_body(body, server, &session->client);
    bool over = stream_exhausted(server);
    if (body->state == BODY_DONE || (body->state == BODY_UNTIL_CLOSE && over && !server->reset))
        return finish_exchange(session);
    return over || body->state == BODY_INVALID ? session_fail(session, server) : STEP_WAIT;
}

static enum step forward_stage(struct session *session)
{
    struct exchange *exchange = &session->request->exchange;
    struct stream *client = &session->client;
    relay_body(&exchange->request, client, &session->server);
    if (exchange->request.state == BODY_DONE)
        stream_fill(client, SESSION_INPUT_LIMIT); /* to notice a reset */
    bool cut_short = exchange->request.state != BODY_DONE && stream_exhausted(client);
    if (client->reset || client->write_failed || session->expired)
        return STEP_ABORT;
    if (exchange->request.state == BODY_INVALID && exchange->answered)
        return STEP_ABORT;
    if (cut_short && exchange->answered && !stream_blocked(&session->server))
        stream_shut(&session->server);
    if (exchange->answered)
        return read_response_body(session);
    if (exchange->request.state == BODY_INVALID || cut_short)
        return refuse_exchange(session, 400, "can't serve this request",
                               cut_short ? "its body is cut short" : "its chunks are malformed");
    return read_response_head(session);
}

static bool note_next_hop(struct exchange *exchange, const struct dial_result *result)
{
    exchange->reused = !result;
    if (!result)
        return true;
    exchange->to_parent = result->forwarding;
    if (!result->forwarding || !result->authorization)
        return true;
    exchange->authorization = strdup(result->authorization);
    return exchange->authorization != NULL;
}

static void note_request(struct session *session, const struct http_head *request)
{
    struct exchange *exchange = &session->request->exchange;
    exchange->request = http_request_body(request);
    exchange->minor = request->minor;
    exchange->persistent = request->persistent;
    exchange->upgrade = request->upgrade;
    exchange->answered = false;
    bool safe =
        text_equal(session->request->action, "GET") || text_equal(session->request->action, "HEAD");
    bool repeatable = exchange->reused && safe && exchange->request.state == BODY_DONE;
    exchange->kept_head = repeatable ? request->size : 0;
}

enum step forward_start(struct session *session, const struct dial_result *result)
{
    struct request *request = session->request;
    struct exchange *exchange = &request->exchange;
    struct cursor in = stream_input(&session->client);
    AUTO_BUFFER struct buffer out = {0};
    struct http_head head;
    struct http_target target;
    struct error error;
    request->scanned = 0;
    if (http_parse_request(&head, in.at, in.left, &request->scanned) != PARSE_DONE ||
        !http_target_parse(&target, &head, &error) || !note_next_hop(exchange, result))
        return STEP_ABORT;
    note_request(session, &head);
    const struct http_parent parent = {exchange->authorization};
    http_write_request(&out, &head, &target, exchange->to_parent ? &parent : NULL);
    stream_consume(&session->client, head.size - exchange->kept_head);
    if (!send_head(&out, &exchange->request, &session->client, &session->server))
        return STEP_ABORT;
    session_watch_idle(session);
    return session_enter(session, forward_stage);
}
