#include "proxy/filter/exchange.h"

#include "base/text.h"
#include "proxy/explain.h"
#include <string.h>

/* A held body may pass its limit by the last piece, and a filter may replace it with a larger one.
 */
#define HELD_BODY_CEILING ((size_t)1 << 30)
#define GRPC_STATUS_MOST 99

static void on_resume(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what;
    struct filter_chain *chain = argument;
    if (chain->waiting != FILTER_PAUSE)
        return;
    chain->waiting = FILTER_PASS;
    chain->asking = false;
    chain->carrier_ops->wake(chain->carrier);
}

void exchange_resume(struct exchange *exchange)
{
    event_active(&chain_of(exchange)->resume, EV_TIMEOUT, 0);
}

/* An event that is merely made active would run before the loop looks at its sockets again. */
void exchange_yield(struct filter_chain *chain)
{
    chain->waiting = FILTER_PAUSE;
    if (event_add(&chain->resume, &(struct timeval){0}) != 0)
        exchange_resume(&chain->exchange);
}

struct filter_chain *exchange_new(struct exchange_context *context, unsigned first,
                                  const struct carrier_ops *ops, void *carrier)
{
    struct filter_chain *chain = calloc(1, sizeof *chain);
    if (!chain)
        return NULL;
    chain->exchange.base = context->base;
    chain->exchange.sink = context->sink;
    chain->exchange.response_body.bytes.limit = HELD_BODY_CEILING;
    chain->context = context;
    chain->carrier_ops = ops;
    chain->carrier = carrier;
    event_assign(&chain->resume, context->base, -1, 0, on_resume, chain);
    for (unsigned rank = first; rank < FILTER_RANKS; rank++) {
        struct filter filter = context->filters[rank];
        if (!filter.ops)
            continue;
        if (filter.ops->state_size && !(filter.state = calloc(1, filter.ops->state_size))) {
            exchange_free(chain);
            return NULL;
        }
        chain->filters[chain->count++] = filter;
    }
    return chain;
}

void exchange_free(struct filter_chain *chain)
{
    if (!chain)
        return;
    struct exchange *exchange = &chain->exchange;
    for (size_t i = 0; i < chain->count; i++) {
        struct filter *filter = &chain->filters[i];
        if (filter->ops->end)
            filter->ops->end(filter, exchange);
        free(filter->state);
    }
    event_del(&chain->resume);
    http_request_free(&exchange->request);
    http_response_free(&exchange->response);
    buffer_free(&exchange->request_body.bytes);
    buffer_free(&exchange->response_body.bytes);
    free(chain->grant_value);
    free(chain);
}

void exchange_context_close(struct exchange_context *context)
{
    buffer_free(&context->decoded);
    for (size_t i = 0; i < COUNT_OF(context->filtered); i++)
        buffer_free(&context->filtered[i]);
}

enum filter_step exchange_filter_request(struct filter_chain *chain)
{
    struct exchange *exchange = &chain->exchange;
    exchange->request_body.complete |= !http_request_has_body(&exchange->request);
    if (exchange->request_body.bytes.failed)
        return exchange_refuse(exchange, 503, NULL, "picket ran out of memory\n");
    while (chain->waiting == FILTER_PASS && chain->passed < chain->count) {
        struct filter *filter = &chain->filters[chain->passed];
        if (filter->ops->request)
            chain->waiting = filter->ops->request(filter, exchange);
        chain->passed += chain->waiting == FILTER_PASS;
    }
    return chain->waiting;
}

static void add_held(struct filter_chain *chain, struct held_body *held, struct cursor piece,
                     bool last)
{
    if (piece.left)
        buffer_add(&held->bytes, piece.at, piece.left);
    held->complete = last;
    if (chain->waiting == FILTER_HOLD && (piece.left || last))
        chain->waiting = FILTER_PASS;
}

void exchange_show_request_body(struct filter_chain *chain, struct cursor piece, bool last)
{
    add_held(chain, &chain->exchange.request_body, piece, last);
}

/* Gives a piece to one filter. If that writes, `piece` becomes the contents of `out`. */
static bool run_body(struct filter_chain *chain, struct filter *filter, struct cursor *piece,
                     bool last, struct buffer *out)
{
    if (filter->body_use == FILTER_BODY_IGNORED || (!piece->left && !last))
        return true;
    if (out->failed)
        buffer_free(out);
    buffer_truncate(out, 0);
    if (!filter->ops->body(filter, &chain->exchange, *piece, last, out) || out->failed)
        return false;
    if (filter->body_use != FILTER_BODY_OBSERVED)
        *piece = cursor_over(out->data, out->size);
    return true;
}

/* A filter that has just passed the head sees what was held before it did. */
static bool catch_up(struct filter_chain *chain, struct filter *filter)
{
    struct held_body *held = &chain->exchange.response_body;
    AUTO_BUFFER struct buffer out = {.limit = HELD_BODY_CEILING};
    struct cursor piece = cursor_over(held->bytes.data, held->bytes.size);
    chain->body_used |= filter->body_use != FILTER_BODY_IGNORED;
    chain->body_resized |= filter->body_use == FILTER_BODY_TRANSFORMED;
    if (held->bytes.failed || !run_body(chain, filter, &piece, held->complete, &out))
        return false;
    if (filter->body_use > FILTER_BODY_OBSERVED) {
        struct buffer old = held->bytes;
        held->bytes = out;
        out = old;
    }
    return true;
}

enum filter_step exchange_filter_response(struct filter_chain *chain)
{
    struct exchange *exchange = &chain->exchange;
    chain->responding = true;
    while (chain->waiting == FILTER_PASS && chain->passed > 0) {
        struct filter *filter = &chain->filters[chain->passed - 1];
        if (filter->ops->response)
            chain->waiting = filter->ops->response(filter, exchange);
        if (chain->waiting != FILTER_PASS)
            break;
        if (!catch_up(chain, filter))
            return exchange_refuse(exchange, 502, NULL, "picket can't pass this response on\n");
        chain->passed--;
    }
    return chain->waiting;
}

bool exchange_filter_body(struct filter_chain *chain, struct cursor *piece, bool last)
{
    struct held_body *held = &chain->exchange.response_body;
    size_t turn = 0;
    for (size_t i = chain->count; i > chain->passed; i--) {
        struct filter *filter = &chain->filters[i - 1];
        if (!run_body(chain, filter, piece, last, &chain->context->filtered[turn]))
            return false;
        turn ^= filter->body_use > FILTER_BODY_OBSERVED;
    }
    if (!chain->passed)
        return true;
    add_held(chain, held, *piece, last);
    piece->left = 0;
    return !held->bytes.failed;
}

static void keep_status_code(struct http_fields *fields)
{
    for (size_t i = fields->count; i-- > 0;) {
        const struct http_owned_field *field = &fields->items[i];
        uint64_t code;
        if (!text_equal(field->name, "grpc-status") ||
            !text_number(field->value, strlen(field->value), GRPC_STATUS_MOST, &code))
            http_fields_remove_at(fields, i);
    }
}

void exchange_filter_trailers(struct filter_chain *chain, struct http_fields *fields)
{
    for (size_t i = chain->count; i-- > 0;) {
        struct filter *filter = &chain->filters[i];
        if (filter->ops->trailers)
            filter->ops->trailers(filter, &chain->exchange, fields);
        else if (filter->body_use != FILTER_BODY_IGNORED)
            keep_status_code(fields);
    }
}

enum body_progress exchange_read_body(struct filter_chain *chain, struct http_body *body,
                                      struct stream *server,
                                      void (*use)(void *argument, struct cursor piece),
                                      void *argument)
{
    struct cursor in = stream_borrow(server);
    size_t arrived = in.left;
    struct cursor piece = http_body_decode(body, &in, &chain->context->decoded);
    if (body->state == BODY_UNTIL_CLOSE && server->ended && !server->reset && !arrived)
        body->state = BODY_DONE;
    bool last = body->state == BODY_DONE;
    bool passed = body->state != BODY_INVALID && exchange_filter_body(chain, &piece, last);
    if (passed && !chain->passed)
        use(argument, piece);
    stream_give_back(server, in);
    if (passed && (arrived || last))
        return BODY_MOVED;
    return passed && !server->ended ? BODY_STALLED : BODY_BROKEN;
}

enum filter_step exchange_hold(struct exchange *exchange, size_t limit)
{
    struct filter_chain *chain = chain_of(exchange);
    const struct held_body *held =
        chain->responding ? &exchange->response_body : &exchange->request_body;
    char text[120];
    chain->hold_limit = limit;
    chain->body_held |= chain->responding;
    if (!held->complete && held->bytes.size < limit)
        return FILTER_HOLD;
    text_format(
        text, sizeof text, "picket can't judge this %s by the first %zu bytes of its body\n",
        chain->responding ? "response" : "request", held->complete ? held->bytes.size : limit);
    return exchange_refuse(exchange, chain->responding ? 502 : 413, NULL, text);
}

/* The arguments may point into the response that this replaces. */
enum filter_step exchange_answer(struct exchange *exchange, unsigned status, const char *phrase,
                                 const char *content_type, struct cursor body)
{
    struct http_response response = {0};
    struct buffer bytes = {0};
    buffer_add(&bytes, body.at, body.left);
    http_response_for_text(&response, status, phrase, body.left);
    if (content_type)
        http_fields_set(&response.fields, "Content-Type", content_type);
    response.fields.failed |= bytes.failed;
    http_response_free(&exchange->response);
    buffer_free(&exchange->response_body.bytes);
    exchange->response = response;
    exchange->response_body = (struct held_body){bytes, true};
    return chain_of(exchange)->waiting = FILTER_ANSWER;
}

enum filter_step exchange_refuse(struct exchange *exchange, unsigned status, const char *phrase,
                                 const char *text)
{
    return exchange_answer(exchange, status, phrase, NULL, cursor_over(text, strlen(text)));
}

void exchange_draft_record(const struct filter_chain *chain, const struct verdict *verdict,
                           struct buffer *url, struct record *record)
{
    const struct exchange *exchange = &chain->exchange;
    http_request_describe(&exchange->request, url);
    *record = (struct record){
        .layer = LAYER_HTTP,
        .verdict = *verdict,
        .subject = buffer_text(url),
        .value = chain->grant_value ? chain->grant_value : exchange->request.target.host.text,
        .action = exchange->request.method,
        .host = exchange->request.target.host.text,
        .port = exchange->request.target.port,
        .client = exchange->rules.client,
        .peer = exchange->rules.peer,
        .report_only = exchange->report_only,
    };
}

void exchange_set_verdict(struct exchange *exchange, const struct verdict *verdict,
                          const char *value)
{
    struct filter_chain *chain = chain_of(exchange);
    char *copy = value ? strdup(value) : NULL;
    free(chain->grant_value);
    chain->grant_value = copy;
    chain->verdict_changed = true;
    exchange->verdict = *verdict;
    if (value && !copy)
        exchange->verdict.grant = GRANT_NONE;
}

enum filter_step exchange_deny(struct exchange *exchange, const struct verdict *verdict,
                               const char *value, const char *phrase)
{
    const struct filter_chain *chain = chain_of(exchange);
    AUTO_BUFFER struct buffer url = {0};
    AUTO_BUFFER struct buffer target = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct record record;
    exchange_set_verdict(exchange, verdict, value);
    exchange->report_only = false;
    exchange_draft_record(chain, &exchange->verdict, &url, &record);
    buffer_printf(&target, "%s %s", record.action, record.subject);
    explain_denial(exchange->sink, chain->context->shared, &record, buffer_text(&target), &text);
    return exchange_refuse(exchange, 403, phrase, buffer_text(&text));
}

void *exchange_ask(struct exchange *exchange, const struct verdict *verdict, const char *value,
                   sink_answer *answer, void *argument)
{
    struct filter_chain *chain = chain_of(exchange);
    const struct sink *sink = exchange->sink;
    AUTO_BUFFER struct buffer url = {0};
    struct record record;
    if (!sink->ask || exchange->side)
        return NULL;
    exchange_draft_record(chain, verdict, &url, &record);
    if (value)
        record.value = value;
    if (chain->carrier_ops->program)
        record.program = chain->carrier_ops->program(chain->carrier);
    void *question = sink->ask(sink->context, &record, answer, argument);
    chain->asking = question != NULL;
    return question;
}
