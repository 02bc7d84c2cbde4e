#include "proxy/filter/side_request.h"

#include "policy/net/termination.h"
#include "proxy/filter/exchange.h"
#include "proxy/wire/http_body.h"
#include <sys/queue.h>

/* A connection serves one request at a time, and waits in the pool between them. */
struct side_connection {
    LIST_ENTRY(side_connection) link;
    struct side_pool *pool;
    struct side_request *request; /* NULL while it is idle */
    struct dial_request route;
    bool to_parent, reused;
    char *authorization;
    struct stream stream;
};

struct side_request {
    LIST_ENTRY(side_request) link;
    struct side_pool *pool;
    struct filter_chain *chain;
    size_t body_limit;
    side_done *done;
    void *argument;
    struct event timer; /* also starts the request */
    bool started, forbidden;

    struct dial *dial;
    struct side_connection *connection;
    size_t scanned;
    struct http_body body;
    bool reusable;
};

struct side_pool {
    LIST_HEAD(, side_request) requests;
    LIST_HEAD(, side_connection) idle;
    size_t idle_count;
    struct stream_pool streams;
};

static void close_connection(struct side_connection *connection)
{
    if (!connection)
        return;
    stream_close(&connection->stream);
    free(connection->authorization);
    free(connection);
}

static void leave_pool(struct side_connection *connection)
{
    LIST_REMOVE(connection, link);
    connection->pool->idle_count--;
}

/* Returns false if the server has closed the connection or sent something unasked. */
static bool rest(struct side_connection *connection)
{
    struct stream *stream = &connection->stream;
    stream_fill(stream, 1);
    return !stream->ended && !stream->write_failed && !stream_input(stream).left &&
           stream_watch(stream);
}

static void release_connection(struct side_request *request, bool keep)
{
    struct side_connection *connection = request->connection;
    struct side_pool *pool = request->pool;
    request->connection = NULL;
    if (!connection || !keep || pool->idle_count == SIDE_IDLE_LIMIT || !rest(connection)) {
        close_connection(connection);
        return;
    }
    connection->request = NULL;
    connection->reused = true;
    LIST_INSERT_HEAD(&pool->idle, connection, link);
    pool->idle_count++;
}

static void free_request(struct side_request *request)
{
    if (request->dial)
        dial_cancel(request->dial);
    release_connection(request, false);
    event_del(&request->timer);
    exchange_free(request->chain);
    LIST_REMOVE(request, link);
    free(request);
}

static void finish_request(struct side_request *request, const char *failure)
{
    struct exchange *exchange = &request->chain->exchange;
    release_connection(request, !failure && request->reusable && request->body.state == BODY_DONE);
    const struct side_result whole = {NULL, &exchange->response, &exchange->response_body.bytes};
    request->done(request->argument, failure ? &(struct side_result){failure} : &whole);
    free_request(request);
}

static void await_progress(struct side_request *request)
{
    const struct timeval timeout = {SIDE_REQUEST_TIMEOUT_MS / 1000, 0};
    if ((request->connection && !stream_watch(&request->connection->stream)) ||
        evtimer_add(&request->timer, &timeout) != 0)
        finish_request(request, "out of memory");
}

static void add_to_buffer(void *buffer, struct cursor piece)
{
    buffer_add(buffer, piece.at, piece.left);
}

/* Adds what has arrived to the response's body. Returns why that failed, or NULL. */
static const char *collect_body(struct side_request *request, bool *moved)
{
    struct filter_chain *chain = request->chain;
    struct buffer *bytes = &chain->exchange.response_body.bytes;
    struct stream *stream = &request->connection->stream;
    enum body_progress progress =
        exchange_read_body(chain, &request->body, stream, add_to_buffer, bytes);
    *moved = progress == BODY_MOVED;
    if (progress == BODY_BROKEN || bytes->failed)
        return "the response's body is cut short or malformed";
    return bytes->size > request->body_limit ? "the response's body is too large" : NULL;
}

static void read_body(struct side_request *request)
{
    for (bool moved = true; moved;) {
        enum filter_step step = exchange_filter_response(request->chain);
        if (step == FILTER_PAUSE)
            break;
        bool over =
            step == FILTER_ANSWER || (step == FILTER_PASS && request->body.state == BODY_DONE);
        const char *failure = over ? NULL : collect_body(request, &moved);
        if (over || failure) {
            finish_request(request, failure);
            return;
        }
    }
    await_progress(request);
}

static void connect_request(struct side_request *request);

static void read_head(struct side_request *request)
{
    struct exchange *exchange = &request->chain->exchange;
    struct stream *stream = &request->connection->stream;
    struct http_head head;
    enum parse_status status;
    do {
        stream_fill(stream, HTTP_HEAD_LIMIT);
        struct cursor in = stream_input(stream);
        status = http_parse_response(&head, in.at, in.left, &request->scanned);
        if (status == PARSE_DONE && head.status >= 200)
            http_response_from_head(&exchange->response, &head);
        if (status == PARSE_DONE)
            stream_consume(stream, head.size);
    } while (status == PARSE_DONE && head.status < 200);

    if (status == PARSE_INVALID) {
        finish_request(request, head.problem);
    } else if (status == PARSE_DONE) {
        request->body = http_response_body(&head, "GET");
        request->reusable = head.persistent;
        exchange->response_body.complete = request->body.state == BODY_DONE;
        read_body(request);
    } else if (!stream->ended) {
        await_progress(request);
    } else if (request->connection->reused && !stream_input(stream).left) {
        release_connection(request, false);
        connect_request(request);
    } else {
        finish_request(request, "the server closed the connection");
    }
}

static void send_request(struct side_request *request, struct side_connection *connection)
{
    AUTO_BUFFER struct buffer head = {0};
    const struct http_hop hop = {1, true, connection->to_parent, connection->authorization};
    request->connection = connection;
    connection->request = request;
    http_write_request(&head, &request->chain->exchange.request, &hop);
    if (head.failed) {
        finish_request(request, "the request is malformed");
        return;
    }
    stream_write(&connection->stream, head.data, head.size);
    await_progress(request);
}

static void on_side_dialled(void *argument, const struct dial_result *result)
{
    struct side_request *request = argument;
    request->dial = NULL;
    if (result->status != DIAL_CONNECTED) {
        finish_request(request, result->detail);
        return;
    }
    struct side_connection *connection = calloc(1, sizeof *connection);
    if (!connection ||
        (result->authorization && !(connection->authorization = strdup(result->authorization)))) {
        free(connection);
        finish_request(request, "out of memory");
        return;
    }
    connection->pool = request->pool;
    connection->route = request->chain->dial;
    connection->to_parent = result->forwarding;
    stream_take(&connection->stream, &request->pool->streams, result->stream, connection);
    if (rest(connection)) {
        send_request(request, connection);
        return;
    }
    close_connection(connection);
    finish_request(request, "the server closed the connection");
}

static bool is_same_route(const struct dial_request *a, const struct dial_request *b)
{
    return a->rules == b->rules && a->secure == b->secure && a->upstream == b->upstream &&
           a->target.port == b->target.port && host_equal(&a->target.host, &b->target.host);
}

static void connect_request(struct side_request *request)
{
    const struct filter_chain *chain = request->chain;
    struct side_connection *connection;
    LIST_FOREACH(connection, &request->pool->idle, link)
    {
        if (is_same_route(&connection->route, &chain->dial)) {
            leave_pool(connection);
            send_request(request, connection);
            return;
        }
    }
    event_del(&request->timer); /* a dial has a deadline of its own */
    request->dial =
        outbound_dial(chain->exchange.rules.outbound, &chain->dial, on_side_dialled, request);
    if (!request->dial)
        finish_request(request, "out of memory");
}

static void advance_request(void *argument)
{
    struct side_request *request = argument;
    if (request->chain->responding) {
        read_body(request);
        return;
    }
    if (request->connection) {
        read_head(request);
        return;
    }
    enum filter_step step = exchange_filter_request(request->chain);
    if (step == FILTER_PASS)
        connect_request(request);
    else if (step == FILTER_ANSWER)
        finish_request(request, NULL);
    else
        await_progress(request);
}

static void on_side_event(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    struct side_connection *connection = argument;
    stream_ready(&connection->stream, what);
    if (connection->request) {
        advance_request(connection->request);
    } else if (!rest(connection)) {
        leave_pool(connection);
        close_connection(connection);
    }
}

static void on_side_timer(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what;
    struct side_request *request = argument;
    if (request->started) {
        finish_request(request, "the server did not answer in time");
        return;
    }
    request->started = true;
    if (request->forbidden)
        finish_request(request, "the policy doesn't allow that host");
    else
        advance_request(request);
}

static struct side_pool *pool_of(struct exchange_context *context)
{
    if (!context->side_pool && (context->side_pool = calloc(1, sizeof *context->side_pool))) {
        context->side_pool->streams.base = context->base;
        context->side_pool->streams.on_event = on_side_event;
    }
    return context->side_pool;
}

void side_pool_free(struct side_pool *pool)
{
    if (!pool)
        return;
    while (!LIST_EMPTY(&pool->requests))
        finish_request(LIST_FIRST(&pool->requests), "the proxy is stopping");
    for (struct side_connection *idle = LIST_FIRST(&pool->idle), *next; idle; idle = next) {
        next = LIST_NEXT(idle, link);
        close_connection(idle);
    }
    stream_pool_close(&pool->streams);
    free(pool);
}

static bool describe_request(struct filter_chain *chain, const struct filter_chain *maker,
                             const struct side_query *query)
{
    struct exchange *exchange = &chain->exchange;
    struct http_request *request = &exchange->request;
    chain->dial = maker->dial;
    exchange->rules = maker->exchange.rules;
    exchange->rules.peer = NULL; /* it would go with the maker's connection */
    exchange->terminated = maker->exchange.terminated;
    exchange->side = true;
    *request = (struct http_request){"GET", maker->exchange.request.target,
                                     maker->exchange.request.secure, strdup(query->path)};
    for (size_t i = 0; query->fields && i < query->fields->count; i++)
        http_fields_add(&request->fields, span_of(query->fields->items[i].name),
                        span_of(query->fields->items[i].value));
    return request->path && *request->path == '/' && http_is_target(span_of(request->path));
}

/* Returns whether the rules allow the target. */
static bool aim_request(struct filter_chain *chain, const struct endpoint *target)
{
    struct exchange *exchange = &chain->exchange;
    if (target->port == chain->dial.target.port &&
        host_equal(&target->host, &chain->dial.target.host))
        return true;
    const struct verdict verdict = net_check(chain->dial.rules, target);
    exchange->request.target = chain->dial.target = *target;
    chain->dial.upstream = verdict.outcome == VERDICT_UPSTREAM;
    exchange->terminated =
        termination_find(exchange->rules.network, exchange->rules.secrets, target).reasons != 0;
    return verdict_allows(&verdict) || chain->dial.upstream;
}

struct side_request *side_request_start(const struct filter *filter, struct exchange *exchange,
                                        const struct side_query *query, side_done *done,
                                        void *argument)
{
    static const struct carrier_ops carrier = {advance_request};
    const struct filter_chain *maker = chain_of(exchange);
    struct side_pool *pool = pool_of(maker->context);
    struct side_request *request = pool ? calloc(1, sizeof *request) : NULL;
    if (!request)
        return NULL;
    request->pool = pool;
    request->body_limit = query->body_limit;
    request->done = done;
    request->argument = argument;
    request->chain = exchange_new(maker->context, filter->ops->rank + 1U, &carrier, request);
    evtimer_assign(&request->timer, exchange->base, on_side_timer, request);
    LIST_INSERT_HEAD(&pool->requests, request, link);
    if (!request->chain || !describe_request(request->chain, maker, query)) {
        free_request(request);
        return NULL;
    }
    request->forbidden = query->target && !aim_request(request->chain, query->target);
    event_active(&request->timer, EV_TIMEOUT, 0);
    return request;
}
