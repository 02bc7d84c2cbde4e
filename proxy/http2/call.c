#include "proxy/http2/call.h"

#include "base/clock.h"
#include "base/text.h"
#include "proxy/route.h"
#include "proxy/session_log.h"

#define AUTO_BLOCK __attribute__((cleanup(http2_block_free)))

static void write_record(struct http2_call *call)
{
    const struct proxy *proxy = call->session->proxy;
    struct record *record = call->record;
    if (!record)
        return;
    record->status = call->status;
    record->finished = proxy->shared;
    if (record->finished) {
        record->bytes_sent = call->server.sent;
        record->bytes_received = call->server.received;
        record->duration_ms = clock_ms() - call->started;
    }
    sink_record(proxy->sink, record);
    free(record);
    call->record = NULL;
}

static void open_record(struct http2_call *call)
{
    struct filter_chain *chain = call->chain;
    chain->verdict_changed = false;
    if (!call->session->proxy->sink->wants_allowed &&
        chain->exchange.verdict.outcome != VERDICT_DENY)
        return;
    free(call->record);
    call->record = session_log_draft_exchange(call->session, chain);
}

/* As with HTTP/1, a sandbox's proxy writes the record now, and a shared one at the end. */
static void note_answer(struct http2_call *call, unsigned status)
{
    call->status = status;
    if (call->chain && call->chain->verdict_changed)
        open_record(call);
    if (!call->session->proxy->shared)
        write_record(call);
}

struct http2_call *http2_call_new(struct session *session)
{
    struct http2_call *call = calloc(1, sizeof *call);
    if (!call)
        return NULL;
    call->session = session;
    call->started = session->proxy->shared ? clock_ms() : 0;
    return call;
}

void http2_call_free(struct http2_call *call)
{
    note_answer(call, call->status);
    write_record(call);
    http2_half_free(&call->client);
    http2_half_free(&call->server);
    exchange_free(call->chain);
    buffer_free(&call->filtered.bytes);
    free(call);
}

static void cut_off(struct http2_call *call, uint32_t error_code)
{
    http2_half_reset(&call->client, error_code);
    http2_half_reset(&call->server, NGHTTP2_CANCEL);
    call->state = CALL_OVER;
}

void http2_call_turn_away(struct http2_call *call)
{
    cut_off(call, NGHTTP2_REFUSED_STREAM);
}

/* Answers in the server's place. `request` may be incomplete. */
static void send_own_response(struct http2_call *call, const struct http_request *request,
                              const struct http_response *response, const struct buffer *body)
{
    AUTO_BLOCK struct http2_block block = {0};
    bool grpc = http2_is_grpc(request) && response->status >= 400;
    if (grpc)
        http2_block_for_grpc_refusal(&block, response->status,
                                     (struct span){body->data, body->size});
    else
        http2_block_from_response(&block, response);
    if (!grpc && !text_equal(request->method, "HEAD")) {
        http2_queue_add(&call->filtered, cursor_over(body->data, body->size));
        call->client.out = &call->filtered;
        call->client.out_complete = true;
    }
    note_answer(call, response->status);
    http2_half_reset(&call->server, NGHTTP2_CANCEL);
    call->state = CALL_OVER;
    if (!http2_half_respond(&call->client, &block))
        cut_off(call, NGHTTP2_INTERNAL_ERROR);
}

static void send_filters_answer(struct http2_call *call)
{
    const struct exchange *exchange = &call->chain->exchange;
    send_own_response(call, &exchange->request, &exchange->response,
                      &exchange->response_body.bytes);
}

static void refuse_call(struct http2_call *call, unsigned status, const char *what, const char *why)
{
    AUTO_BUFFER struct buffer text = {0};
    struct http_response response = {0};
    sink_debug(call->session->proxy->sink, "HTTP/2 to %s: %s: %s",
               call->session->route->target.host.text, what, why);
    buffer_printf(&text, "picket %s: ", what);
    text_add_line(&text, "", why);
    http_response_for_text(&response, status, NULL, text.size);
    send_own_response(call, &call->chain->exchange.request, &response, &text);
    http_response_free(&response);
}

static void deny_call(struct http2_call *call, const struct verdict *verdict)
{
    char port[TEXT_DIGITS_MOST + 1];
    text_put_number(port, call->session->route->target.port, 0);
    exchange_deny(&call->chain->exchange, verdict, verdict->grant == GRANT_LOCAL ? port : NULL,
                  NULL);
    send_filters_answer(call);
}

void http2_call_fail(struct http2_call *call, const struct dial_result *result)
{
    struct exchange *exchange = &call->chain->exchange;
    AUTO_BUFFER struct buffer text = {0};
    struct verdict denial;
    if (result->status == DIAL_DENIED) {
        deny_call(call, &result->verdict);
        return;
    }
    if (route_explain_failure(call->session, result, &text, &denial)) {
        exchange_set_verdict(exchange, &denial, NULL);
        exchange->report_only = false;
    }
    unsigned status = result->status == DIAL_TIMED_OUT ? 504 : 502;
    if (exchange_refuse(exchange, status, NULL, buffer_text(&text)) == FILTER_ANSWER)
        send_filters_answer(call);
}

static void wake_call(void *argument)
{
    const struct http2_call *call = argument;
    session_resume(call->session);
}

static const char *name_call_program(void *argument)
{
    const struct http2_call *call = argument;
    return session_program(call->session);
}

/* The host was judged when the tunnel was opened, but a sandbox's rules may have changed since. A
 * host whose last request rule is gone would otherwise take any request. */
static void judge_host_again(struct http2_call *call)
{
    const struct route *route = call->session->route;
    struct verdict verdict = net_check(route->rules.network, &route->target);
    if (verdict.outcome == VERDICT_ASK && !route->approved)
        verdict.outcome = VERDICT_DENY;
    if (verdict.outcome == VERDICT_DENY)
        deny_call(call, &verdict);
}

/* In a sandbox the request meets the newest rules, so that a grant needs no new connection. */
static void open_exchange(struct http2_call *call)
{
    static const struct carrier_ops carrier = {wake_call, name_call_program};
    struct proxy *proxy = call->session->proxy;
    struct route *route = call->session->route;
    if (!(call->chain = exchange_new(&proxy->exchanges, 0, &carrier, call))) {
        cut_off(call, NGHTTP2_INTERNAL_ERROR);
        return;
    }
    if (!proxy->shared)
        route->rules = proxy->rules;
    struct exchange *exchange = &call->chain->exchange;
    exchange->rules = route->rules;
    exchange->terminated = true;
    exchange->verdict = route->verdict;
    exchange->report_only = route->report_only;
    call->chain->dial = route_dial_request(call->session);
    call->state = CALL_FILTERING_REQUEST;

    const struct http_origin origin = {route->target, route->secure};
    struct endpoint *target = &exchange->request.target;
    struct error error;
    if (!http2_block_to_request(&call->client.head, call->client.ends_at_head, &origin,
                                &exchange->request, &error)) {
        refuse_call(call, call->client.head.too_large ? 431 : 400, "can't serve this request",
                    error.text);
    } else if (target->port != route->target.port ||
               !host_equal(&target->host, &route->target.host)) {
        const struct verdict verdict =
            termination_denial(&route->termination, TERMINATION_OTHER_HOST);
        *target = route->target;
        deny_call(call, &verdict);
    } else if (!proxy->shared) {
        judge_host_again(call);
    }
    http2_block_free(&call->client.head);
}

static void invite_client(struct http2_call *call)
{
    if (!call->invited)
        http2_half_invite(&call->client);
    call->invited = true;
}

/* Returns false if there is nothing new to show. The bytes stay queued, so what is forwarded is
 * exactly what was judged. */
static bool show_request_body(struct http2_call *call)
{
    struct exchange *exchange = &call->chain->exchange;
    if (http_fields_get(&exchange->request.fields, "Expect")) {
        http_fields_remove(&exchange->request.fields, "Expect");
        invite_client(call);
    }
    struct cursor piece = http2_queue_left(&call->client.in);
    cursor_bytes(&piece, call->shown);
    call->shown += piece.left;
    exchange_show_request_body(call->chain, piece, call->client.ended);
    return piece.left || call->client.ended;
}

static void filter_request(struct http2_call *call)
{
    enum filter_step step;
    do
        step = exchange_filter_request(call->chain);
    while (step == FILTER_HOLD && show_request_body(call));
    if (step == FILTER_HOLD || step == FILTER_PAUSE)
        return;
    open_record(call);
    if (step == FILTER_PASS)
        call->state = CALL_AWAITING_SERVER;
    else
        send_filters_answer(call);
}

void http2_call_send(struct http2_call *call, struct http2_peer *server)
{
    AUTO_BLOCK struct http2_block block = {0};
    http2_block_from_request(&block, &call->chain->exchange.request);
    call->server.out = call->client.ends_at_head ? NULL : &call->client.in;
    call->server.out_complete = call->client.ended;
    call->state = CALL_AWAITING_RESPONSE;
    if (!http2_half_request(&call->server, server, &block))
        cut_off(call, NGHTTP2_INTERNAL_ERROR);
}

static bool server_broke_off(const struct http2_call *call)
{
    return call->server.closed && !call->server.ended;
}

/* The server's own reset is passed on, since its code tells the client whether to try again. */
static void pass_failure_on(struct http2_call *call)
{
    uint32_t code = call->server.error_code;
    if (call->state == CALL_RELAYING || call->server.was_reset || code == NGHTTP2_REFUSED_STREAM)
        cut_off(call, code ? code : NGHTTP2_INTERNAL_ERROR);
    else
        refuse_call(call, 502, "got no usable response",
                    code ? "it is malformed" : "the server closed the connection");
}

static bool has_no_body(const struct http2_call *call)
{
    const struct exchange *exchange = &call->chain->exchange;
    return text_equal(exchange->request.method, "HEAD") || exchange->response.status == 204 ||
           exchange->response.status == 304;
}

static void await_response(struct http2_call *call)
{
    struct exchange *exchange = &call->chain->exchange;
    if (call->server.invited)
        invite_client(call);
    if (!call->server.has_head) {
        if (server_broke_off(call))
            pass_failure_on(call);
        return;
    }
    if (!http2_block_to_response(&call->server.head, &exchange->response)) {
        refuse_call(call, 502, "got no usable response", "its headers are malformed or too large");
        return;
    }
    http2_block_free(&call->server.head);
    call->body_finished = call->server.ends_at_head || has_no_body(call);
    exchange->response_body.complete = call->body_finished;
    call->state = CALL_FILTERING_RESPONSE;
}

/* Takes what has arrived of the response's body through the filters. */
static enum body_progress filter_arrived_body(struct http2_call *call)
{
    struct cursor piece = http2_queue_left(&call->server.in);
    size_t arrived = piece.left;
    if (call->body_finished || (!arrived && !call->server.ended))
        return BODY_STALLED;
    call->body_finished = call->server.ended;
    if (!exchange_filter_body(call->chain, &piece, call->body_finished))
        return BODY_BROKEN;
    http2_queue_add(&call->filtered, piece);
    http2_queue_consume(&call->server.in, arrived);
    return BODY_MOVED;
}

static bool is_filtered(const struct http2_call *call)
{
    return call->chain->body_held || call->chain->body_used;
}

static void send_response_head(struct http2_call *call)
{
    AUTO_BLOCK struct http2_block block = {0};
    struct exchange *exchange = &call->chain->exchange;
    struct held_body *held = &exchange->response_body;
    struct http_framing *framing = &exchange->response.framing;
    bool has_body = !has_no_body(call) && (!call->server.ends_at_head || held->bytes.size);
    if (has_body && is_filtered(call)) {
        if (held->complete)
            framing->length = held->bytes.size;
        else if (call->chain->body_resized)
            framing->has_length = false;
        buffer_free(&call->filtered.bytes);
        call->filtered = (struct http2_queue){held->bytes};
        held->bytes = (struct buffer){0};
    }
    if (has_body)
        call->client.out = is_filtered(call) ? &call->filtered : &call->server.in;
    http2_block_from_response(&block, &exchange->response);
    note_answer(call, exchange->response.status);
    call->state = has_body ? CALL_RELAYING : CALL_OVER;
    if (!http2_half_respond(&call->client, &block))
        cut_off(call, NGHTTP2_INTERNAL_ERROR);
}

static void filter_response(struct http2_call *call)
{
    enum filter_step step;
    enum body_progress progress = BODY_STALLED;
    do
        step = exchange_filter_response(call->chain);
    while (step == FILTER_HOLD && (progress = filter_arrived_body(call)) == BODY_MOVED);
    if (call->chain->waiting == FILTER_ANSWER)
        send_filters_answer(call);
    else if (step == FILTER_PASS)
        send_response_head(call);
    else if (progress == BODY_BROKEN || (step == FILTER_HOLD && server_broke_off(call)))
        refuse_call(call, 502, "got no usable response", "its body is cut short or malformed");
}

/* More is filtered only when the client has taken the last of it, which keeps the backpressure. A
 * stream that the server broke off is reset only then, too. */
static void relay_response(struct http2_call *call)
{
    struct http2_half *client = &call->client, *server = &call->server;
    if (is_filtered(call) && !http2_queue_left(&call->filtered).left &&
        filter_arrived_body(call) == BODY_BROKEN) {
        cut_off(call, NGHTTP2_INTERNAL_ERROR);
        return;
    }
    if (server_broke_off(call) && !http2_queue_left(client->out).left) {
        pass_failure_on(call);
        return;
    }
    if (!(is_filtered(call) ? call->body_finished : server->ended))
        return;
    server->trailers.fields.failed |= !http2_block_is_whole(&server->trailers);
    exchange_filter_trailers(call->chain, &server->trailers.fields);
    client->out_trailers = &server->trailers.fields;
    client->out_complete = true;
    call->state = CALL_OVER;
}

void http2_call_advance(struct http2_call *call)
{
    struct http2_half *client = &call->client, *server = &call->server;
    if (call->state == CALL_OPENING && client->has_head)
        open_exchange(call);
    if (call->state == CALL_FILTERING_REQUEST)
        filter_request(call);
    if (call->state == CALL_AWAITING_RESPONSE)
        await_response(call);
    if (call->state == CALL_FILTERING_RESPONSE)
        filter_response(call);
    if (call->state == CALL_RELAYING)
        relay_response(call);
    /* Nobody will take the rest of the request, so the client is told to stop sending it. */
    if (client->out_ended && !client->ended && (!server->peer || server->resetting))
        http2_half_reset(client, NGHTTP2_NO_ERROR);
    server->out_complete = client->ended;
    http2_half_update(client,
                      call->state == CALL_FILTERING_REQUEST && call->chain->waiting == FILTER_HOLD);
    http2_half_update(server, false);
}
