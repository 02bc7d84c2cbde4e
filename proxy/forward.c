#include "proxy/forward.h"

#include "base/text.h"
#include "proxy/route.h"
#include "proxy/session_log.h"
#include "proxy/tunnel.h"
#include <strings.h>

static struct buffer *begin_message(struct session *session)
{
    struct buffer *message = &session->proxy->message;
    if (message->failed)
        buffer_free(message);
    buffer_truncate(message, 0);
    return message;
}

static bool send_message(const struct buffer *message, struct stream *to)
{
    if (!message->failed)
        stream_write(to, message->data, message->size);
    return !message->failed;
}

static enum step send_own_response(struct session *session, const struct http_response *response,
                                   const char *body)
{
    struct buffer *message = begin_message(session);
    http_write_response(message, response, false);
    if (!session->route->head_only)
        buffer_add(message, body, (size_t)response->framing.length);
    return send_message(message, &session->client) ? session_finish(session) : STEP_ABORT;
}

enum step forward_refuse(struct session *session, unsigned status, const char *text)
{
    struct http_response response = {0};
    http_response_for_text(&response, status, NULL, strlen(text));
    enum step step = send_own_response(session, &response, text);
    http_response_free(&response);
    return step;
}

static enum step refuse_exchange(struct session *session, unsigned status, const char *what,
                                 const char *why)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer url = {0};
    http_request_describe(&session->chain->exchange.request, &url);
    sink_debug(session->proxy->sink, "%s: %s: %s", buffer_text(&url), what, why);
    buffer_printf(&text, "picket %s: %s\n", what, why);
    session_log_answer(session, (struct reply){.http = status});
    stream_abort(&session->server);
    return forward_refuse(session, status, buffer_text(&text));
}

static enum step refuse_response(struct session *session, const char *why)
{
    return refuse_exchange(session, 502, "got no usable response", why);
}

static enum step refuse_request_body(struct session *session, bool malformed)
{
    return refuse_exchange(session, 400, "can't serve this request",
                           malformed ? "its chunks are malformed" : "its body is cut short");
}

/* Takes over what the filters have decided, for the record. */
static void adopt_verdict(struct session *session)
{
    session->route->verdict = session->chain->exchange.verdict;
    session->route->report_only = session->chain->exchange.report_only;
    session->chain->verdict_changed = false;
}

static void record_late_verdict(struct session *session)
{
    if (!session->chain->verdict_changed)
        return;
    adopt_verdict(session);
    session_log_open(session, NULL);
}

static enum step send_filters_answer(struct session *session)
{
    const struct exchange *exchange = &session->chain->exchange;
    session_log_answer(session, (struct reply){.http = exchange->response.status});
    if (session->route->http1.sent)
        stream_abort(&session->server);
    return send_own_response(session, &exchange->response,
                             buffer_text(&exchange->response_body.bytes));
}

/* Relays as much of a body as has arrived and the destination will take. */
static void relay_body(struct http_body *body, struct stream *from, struct stream *to)
{
    size_t moved = 1;
    while (moved && body->state != BODY_DONE && !stream_blocked(to)) {
        if (http_body_opaque(body) && !stream_input(from).left && !from->depth) {
            moved = stream_move(from, to, http_body_opaque(body));
            http_body_skip(body, moved);
            continue;
        }
        struct cursor in = stream_borrow(from);
        moved = http_body_scan(body, in.at, in.left);
        stream_write(to, cursor_bytes(&in, moved), moved);
        stream_give_back(from, in);
    }
}

/* Adds as much of a body as has arrived to its head, so that they go in one packet if they fit. */
static void add_arrived_body(struct buffer *message, struct http_body *body, struct stream *from)
{
    struct cursor in = stream_input(from);
    size_t size = http_body_scan(body, in.at, in.left);
    buffer_add(message, in.at, size);
    stream_consume(from, size);
}

static bool is_filtered(const struct filter_chain *chain)
{
    return chain->body_held || chain->body_used;
}

/* Adds a piece of a filtered body to the message. A filter that miscounts can't make the client
 * take one response for two. */
static void add_filtered_piece(void *argument, struct cursor piece)
{
    struct session *session = argument;
    struct buffer *message = &session->proxy->message;
    const struct http_framing *framing = &session->chain->exchange.response.framing;
    struct http1_progress *http1 = &session->route->http1;
    bool last = http1->response.state == BODY_DONE;
    if (framing->has_length) {
        message->failed |= last ? piece.left != http1->unsent : piece.left > http1->unsent;
        http1->unsent -= piece.left;
    }
    if (framing->streamed && piece.left)
        buffer_printf(message, "%zx\r\n", piece.left);
    buffer_add(message, piece.at, piece.left);
    if (framing->streamed && piece.left)
        buffer_add_text(message, "\r\n");
    if (framing->streamed && last)
        buffer_add_text(message, "0\r\n\r\n");
}

static enum body_progress filter_arrived_body(struct session *session)
{
    return exchange_read_body(session->chain, &session->route->http1.response, &session->server,
                              add_filtered_piece, session);
}

static enum step finish_exchange(struct session *session)
{
    const struct http1_progress *http1 = &session->route->http1;
    record_late_verdict(session);
    session_write_record(session);
    if (!http1->persistent || session->proxy->draining)
        return session_finish(session);
    if (stream_blocked(&session->client))
        return STEP_WAIT;
    if (!http1->reusable || stream_blocked(&session->server) || session->server.write_failed)
        session_drop_server(session);
    session_drop_exchange(session);
    return session->route->frontend->next(session);
}

/* A body that a filter has held whole goes out a piece at each turn of the loop, so that encrypting
 * a large one stalls no other connection. Returns false until all of it is written. */
static bool send_held_body(struct session *session)
{
    enum {
        PIECE_SIZE = 128 << 10
    };
    struct buffer *held = &session->chain->exchange.response_body.bytes;
    size_t *sent = &session->route->http1.held_sent;
    if (*sent < held->size && !stream_blocked(&session->client)) {
        size_t size = held->size - *sent < PIECE_SIZE ? held->size - *sent : PIECE_SIZE;
        stream_write(&session->client, held->data + *sent, size);
        *sent += size;
        if (*sent < held->size)
            exchange_yield(session->chain);
    }
    return *sent >= held->size;
}

static enum step relay_filtered_response(struct session *session)
{
    enum body_progress progress = BODY_MOVED;
    if (!send_held_body(session))
        return STEP_WAIT;
    while (session->route->http1.response.state != BODY_DONE) {
        if (progress == BODY_STALLED || stream_blocked(&session->client))
            return STEP_WAIT;
        struct buffer *message = begin_message(session);
        progress = filter_arrived_body(session);
        if (progress == BODY_BROKEN || !send_message(message, &session->client)) {
            record_late_verdict(session);
            return session_fail(session, &session->server);
        }
    }
    return finish_exchange(session);
}

static enum step relay_response(struct session *session)
{
    struct http_body *body = &session->route->http1.response;
    struct stream *server = &session->server;
    if (is_filtered(session->chain))
        return relay_filtered_response(session);
    relay_body(body, server, &session->client);
    bool over = stream_exhausted(server);
    if (body->state == BODY_DONE || (body->state == BODY_UNTIL_CLOSE && over && !server->reset))
        return finish_exchange(session);
    return over || body->state == BODY_INVALID ? session_fail(session, server) : STEP_WAIT;
}

static bool has_no_body(const struct session *session)
{
    unsigned status = session->chain->exchange.response.status;
    return session->route->head_only || status == 204 || status == 304;
}

/* Says how the client will find the end of a body that filters may have changed. */
static void choose_framing(struct session *session)
{
    struct exchange *exchange = &session->chain->exchange;
    struct http_framing *framing = &exchange->response.framing;
    if (exchange->response.status == 101)
        *framing = (struct http_framing){0};
    else if (exchange->response_body.complete)
        *framing = (struct http_framing){true, .length = exchange->response_body.bytes.size};
    else if (session->chain->body_resized)
        *framing = (struct http_framing){.streamed = session->route->http1.minor > 0};
    session->route->http1.unsent = framing->length;
}

static enum step send_response_head(struct session *session)
{
    struct exchange *exchange = &session->chain->exchange;
    struct http1_progress *http1 = &session->route->http1;
    const struct http_response *response = &exchange->response;
    struct buffer *held = &exchange->response_body.bytes;
    bool has_body = !has_no_body(session), filtered = is_filtered(session->chain);
    if (filtered && has_body)
        choose_framing(session);
    bool until_close = has_body && !response->framing.has_length && !response->framing.streamed;
    if (until_close || http1->request.state != BODY_DONE || session->proxy->draining)
        http1->persistent = false;
    http1->answered = true;
    session_log_answer(session, (struct reply){.http = response->status});

    struct buffer *message = begin_message(session);
    http_write_response(message, response, http1->persistent);
    if (filtered && has_body && exchange->response_body.complete)
        return send_message(message, &session->client) ? STEP_AGAIN : STEP_ABORT;
    if (filtered && has_body)
        add_filtered_piece(session, cursor_over(held->data, held->size));
    else if (response->status != 101)
        add_arrived_body(message, &http1->response, &session->server);
    buffer_free(held);
    if (!send_message(message, &session->client))
        return STEP_ABORT;
    if (response->status == 101)
        http1->request.state = BODY_UNTIL_CLOSE;
    return response->status == 101 && !filtered ? tunnel_start(session) : STEP_AGAIN;
}

static enum step filter_response(struct session *session)
{
    enum filter_step step = exchange_filter_response(session->chain);
    if (step == FILTER_PAUSE)
        return STEP_WAIT;
    if (step == FILTER_HOLD) {
        enum body_progress progress = filter_arrived_body(session);
        if (progress != BODY_BROKEN)
            return progress == BODY_MOVED ? STEP_AGAIN : STEP_WAIT;
    }
    record_late_verdict(session);
    if (session->chain->waiting == FILTER_ANSWER)
        return send_filters_answer(session);
    return step == FILTER_PASS ? send_response_head(session)
                               : refuse_response(session, "its body is cut short or malformed");
}

static const char *response_problem(const struct session *session, const struct http_head *head)
{
    const struct route *route = session->route;
    if (head->status == 101 &&
        (!session->chain->exchange.request.upgrade || route->http1.request.state != BODY_DONE))
        return "the server switched protocols unasked";
    if (head->chunked && !route->http1.minor)
        return "the server sent chunks to an HTTP/1.0 client";
    if (head->status == 407)
        return route->to_parent ? "the parent proxy wants a valid user name and password"
                                : "the server asked for a proxy's password";
    return NULL;
}

/* Filters don't see an interim response, so from a terminated host none of its text is passed on.
 */
static enum step send_interim_response(struct session *session, const struct http_head *head)
{
    struct http_response response = {0};
    struct buffer *message = begin_message(session);
    if (!session->chain->exchange.terminated)
        http_response_from_head(&response, head);
    else if (head->status == 100)
        http_response_set_status(&response, 100, NULL);
    if (response.status && session->route->http1.minor)
        http_write_response(message, &response, true);
    http_response_free(&response);
    stream_consume(&session->server, head->size);
    return send_message(message, &session->client) ? STEP_AGAIN : STEP_ABORT;
}

/* Squid's error pages quote the request, and many versions include the Proxy-Authorization field.
 * The client must not see the parent's password. */
static enum step withhold_error_page(struct session *session, unsigned status, struct span code)
{
    char why[80];
    text_format(why, sizeof why, "%.*s", (int)code.size, code.at);
    return refuse_exchange(session, status, "got an error from the parent proxy", why);
}

static enum step take_response_head(struct session *session, const struct http_head *head)
{
    struct exchange *exchange = &session->chain->exchange;
    struct http1_progress *http1 = &session->route->http1;
    const char *problem = response_problem(session, head);
    if (problem)
        return refuse_response(session, problem);
    if (session->route->authorization && head->status >= 400) {
        struct span squid_error = http_field(head, "X-Squid-Error");
        if (squid_error.at)
            return withhold_error_page(session, head->status, squid_error);
    }
    http1->repeatable = false;
    if (head->status < 200 && head->status != 101)
        return send_interim_response(session, head);
    http1->response = head->status == 101 ? (struct http_body){.state = BODY_UNTIL_CLOSE}
                                          : http_response_body(head, exchange->request.method);
    http1->reusable =
        http1->persistent && head->persistent && http1->response.state != BODY_UNTIL_CLOSE;
    http_response_from_head(&exchange->response, head);
    exchange->response_body.complete = http1->response.state == BODY_DONE;
    stream_consume(&session->server, head->size);
    return filter_response(session);
}

/* An origin may close a kept-alive connection just as a request is sent on it. A GET or HEAD
 * without a body is retried on a new connection. Otherwise the client sees the close, as it would
 * without a proxy. */
static enum step on_server_closed(struct session *session)
{
    if (!session->route->reused || stream_input(&session->server).left)
        return refuse_response(session, "the server closed the connection");
    return session->route->http1.repeatable ? route_connect(session) : session_finish(session);
}

static enum step read_response_head(struct session *session)
{
    struct stream *server = &session->server;
    struct http_head head;
    if (stream_blocked(&session->client))
        return STEP_WAIT;
    stream_fill(server, SESSION_INPUT_LIMIT);
    struct cursor in = stream_input(server);
    enum parse_status status = http_parse_response(&head, in.at, in.left, &session->route->scanned);
    if (status == PARSE_DONE)
        return take_response_head(session, &head);
    if (status == PARSE_INVALID)
        return refuse_response(session, head.problem);
    return server->ended ? on_server_closed(session) : STEP_WAIT;
}

static enum step forward_stage(struct session *session)
{
    struct http1_progress *http1 = &session->route->http1;
    struct stream *client = &session->client;
    relay_body(&http1->request, client, &session->server);
    if (http1->request.state == BODY_DONE)
        stream_fill(client, SESSION_INPUT_LIMIT); /* to notice a reset */
    bool malformed = http1->request.state == BODY_INVALID;
    bool cut_short = http1->request.state != BODY_DONE && stream_exhausted(client);
    if (client->reset || client->write_failed || session->expired || (malformed && http1->answered))
        return STEP_ABORT;
    if (cut_short && http1->answered && !stream_blocked(&session->server))
        stream_shut(&session->server);
    if (http1->answered)
        return relay_response(session);
    if (malformed || cut_short)
        return refuse_request_body(session, malformed);
    return session->chain->responding ? filter_response(session) : read_response_head(session);
}

enum step forward_send(struct session *session)
{
    struct route *route = session->route;
    struct http1_progress *http1 = &route->http1;
    const struct http_request *request = &session->chain->exchange.request;
    const struct http_hop hop = {http1->minor, http1->persistent, route->to_parent,
                                 route->authorization};
    bool safe = text_equal(request->method, "GET") || route->head_only;
    http1->repeatable = route->reused && safe && !http_request_has_body(request);
    http1->sent = true;
    route->scanned = 0;
    struct buffer *message = begin_message(session);
    http_write_request(message, request, &hop);
    add_arrived_body(message, &http1->request, &session->client);
    if (!send_message(message, &session->server))
        return STEP_ABORT;
    session_watch_idle(session);
    return session_enter(session, forward_stage);
}

/* A client that waits for the server's go-ahead would never send the body that a filter wants. */
static void invite_body(struct session *session)
{
    static const char go_ahead[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct http_fields *fields = &session->chain->exchange.request.fields;
    const char *expectation = http_fields_get(fields, "Expect");
    if (!expectation || strcasecmp(expectation, "100-continue") != 0)
        return;
    http_fields_remove(fields, "Expect");
    if (session->route->http1.minor)
        stream_write(&session->client, go_ahead, sizeof go_ahead - 1);
}

/* Shows filters more of the request's body. The bytes stay in the input, so what is forwarded is
 * exactly what was judged. Chunk framing may take as much room again as the data. */
static enum step show_request_body(struct session *session)
{
    struct http1_progress *http1 = &session->route->http1;
    size_t room = SESSION_INPUT_LIMIT + 2 * session->chain->hold_limit;
    invite_body(session);
    stream_fill(&session->client, room);
    struct cursor in = stream_input(&session->client);
    size_t arrived = in.left;
    cursor_bytes(&in, http1->shown);
    if (!in.left && !session->client.ended && arrived < room)
        return STEP_WAIT;
    struct cursor piece =
        http_body_decode(&http1->shown_body, &in, &session->proxy->exchanges.decoded);
    if (http1->shown_body.state == BODY_INVALID || arrived == http1->shown) {
        session_log_open(session, NULL);
        return refuse_request_body(session, arrived > http1->shown || !session->client.ended);
    }
    http1->shown = arrived - in.left;
    exchange_show_request_body(session->chain, piece, http1->shown_body.state == BODY_DONE);
    return STEP_AGAIN;
}

/* As while a route waits, a client that has only half-closed still gets its reply, unless the user
 * is being asked about it. */
static enum step filter_request_stage(struct session *session)
{
    struct stream *client = &session->client;
    if (client->reset || session->expired)
        return STEP_ABORT;
    enum filter_step step = exchange_filter_request(session->chain);
    if (step == FILTER_HOLD)
        return show_request_body(session);
    if (step == FILTER_PAUSE) {
        stream_fill(client, SESSION_INPUT_LIMIT);
        return client->reset || (client->ended && session->chain->asking) ? STEP_ABORT : STEP_WAIT;
    }
    adopt_verdict(session);
    if (step == FILTER_PASS)
        return route_connect(session);
    session_log_open(session, NULL);
    return send_filters_answer(session);
}

enum step forward_filter(struct session *session)
{
    struct exchange *exchange = &session->chain->exchange;
    exchange->rules = session->route->rules;
    exchange->terminated = session->route->termination.reasons != 0;
    exchange->verdict = session->route->verdict;
    exchange->report_only = session->route->report_only;
    exchange->request.target = session->route->target; /* an address may have become a name */
    session->chain->dial = route_dial_request(session);
    session_watch_idle(session);
    return session_enter(session, filter_request_stage);
}

static void wake_session(void *session)
{
    session_resume(session);
}

static const char *name_program(void *session)
{
    return session_program(session);
}

bool forward_prepare(struct session *session, struct http_request *request,
                     const struct http_head *head)
{
    static const struct carrier_ops carrier = {wake_session, name_program};
    session->chain = exchange_new(&session->proxy->exchanges, 0, &carrier, session);
    if (!session->chain)
        return false;
    session->chain->exchange.request = *request;
    *request = (struct http_request){0};
    session->route->http1 = (struct http1_progress){
        .request = http_request_body(head),
        .shown_body = http_request_body(head),
        .minor = head->minor,
        .persistent = head->persistent,
    };
    return true;
}
