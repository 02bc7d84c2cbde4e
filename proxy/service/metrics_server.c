#include "proxy/service/metrics_server.h"

#include "base/fd.h"
#include "proxy/io/acceptor.h"
#include "proxy/io/stream.h"
#include "proxy/wire/http_head.h"
#include <inttypes.h>
#include <string.h>

enum {
    SCRAPE_LIMIT = 32
};

struct scrape {
    struct metrics_server *server;
    struct stream stream;
    struct event deadline;
    size_t scanned;
    bool responded;
};

struct metrics_server {
    const struct stats *stats;
    const struct service_config *config;
    struct acceptor *acceptor;
    bool draining;
    size_t next;
    struct scrape scrapes[SCRAPE_LIMIT];
    struct stream_pool streams;
};

static void scrape_close(struct scrape *scrape)
{
    if (scrape->stream.pool)
        evtimer_del(&scrape->deadline);
    stream_close(&scrape->stream);
}

/* Formats the stats in Prometheus's text format. A label's value is either a constant or a client's
 * name, so the number of series is bounded. */

struct metric {
    const char *name, *type, *help;
    size_t offset;             /* of its first counter */
    const char *label;         /* NULL if it has one counter */
    const char *const *values; /* of the label, for each counter in turn; NULL-terminated */
};

static const char *const outcomes[] = {"allowed", "denied", "reported", "failed", NULL};
static const char *const refusals[] = {
    "unknown_client", "connection_limit", "rate_limit", "proxy_header", "tls", NULL};
_Static_assert(COUNT_OF(outcomes) == OUTCOME_COUNT + 1, "a name for each outcome");
_Static_assert(COUNT_OF(refusals) == REFUSAL_COUNT + 1, "a name for each refusal");

#define OVERALL(member) offsetof(struct stats, member)
#define OF_CLIENT(member) offsetof(struct client_stats, member)

static const struct metric overall[] = {
    {"connections_total", "counter", "Connections accepted.", OVERALL(accepted)},
    {"open_connections", "gauge", "Connections open now.", OVERALL(clients[STATS_OVERALL].open)},
    {"refusals_total", "counter", "Connections refused before any rule was asked.",
     OVERALL(refusals), "reason", refusals},
    {"reloads_total", "counter", "Reloads that took effect.", OVERALL(reloads)},
    {"reload_failures_total", "counter", "Reloads that kept the old policy.",
     OVERALL(failed_reloads)},
    {"workers", "gauge", "Workers, with those that are finishing after a reload.",
     OVERALL(workers)},
    {"worker_restarts_total", "counter", "Workers that ended unasked.", OVERALL(restarts)},
    {"splice_pipes", "gauge", "Pipes that workers keep open for splice.", OVERALL(pipes)},
    {"audit_records_lost_total", "counter", "Audit records that could not be written.",
     OVERALL(lost_records)},
    {"messages_lost_total", "counter", "Lines that the reader of standard error was too slow for.",
     OVERALL(lost_messages)},
};

static const struct metric per_client[] = {
    {"client_open_connections", "gauge", "A client's connections open now.", OF_CLIENT(open)},
    {"requests_total", "counter", "Tunnels and plain requests that have ended.",
     OF_CLIENT(outcomes), "outcome", outcomes},
    {"packages_total", "counter", "Versions of packages that were fetched, refused or held back.",
     OF_CLIENT(packages), "result", package_results},
    {"sent_bytes_total", "counter", "Bytes that they sent to origins.", OF_CLIENT(bytes_sent)},
    {"received_bytes_total", "counter", "Bytes that they received from origins.",
     OF_CLIENT(bytes_received)},
};

static void add_heading(struct buffer *out, const struct metric *metric)
{
    buffer_printf(out, "# HELP picket_%s %s\n# TYPE picket_%s %s\n", metric->name, metric->help,
                  metric->name, metric->type);
}

/* A client's name holds nothing that needs an escape. */
static void add_samples(struct buffer *out, const struct metric *metric, const void *base,
                        const char *client)
{
    const counter *counters = (const counter *)((const char *)base + metric->offset);
    for (size_t i = 0; metric->label ? metric->values[i] != NULL : i == 0; i++) {
        buffer_printf(out, "picket_%s", metric->name);
        if (client)
            buffer_printf(out, "{client=\"%s\"", client);
        if (metric->label)
            buffer_printf(out, "%c%s=\"%s\"", client ? ',' : '{', metric->label, metric->values[i]);
        buffer_printf(out, "%s %" PRIu64 "\n", client || metric->label ? "}" : "", counters[i]);
    }
}

static void add_durations(struct buffer *out, const struct stats *stats)
{
    static const struct metric metric = {"request_duration_seconds", "histogram",
                                         "How long tunnels and plain requests lasted."};
    uint64_t count = 0;
    add_heading(out, &metric);
    for (size_t i = 0; i < DURATION_BUCKETS; i++) {
        count += stats->durations[i];
        buffer_printf(out, "picket_%s_bucket{le=\"", metric.name);
        if (i < DURATION_BUCKETS - 1)
            buffer_printf(out, "%g", (double)duration_bounds_ms[i] / 1000);
        else
            buffer_add_text(out, "+Inf");
        buffer_printf(out, "\"} %" PRIu64 "\n", count);
    }
    buffer_printf(out, "picket_%s_sum %.3f\npicket_%s_count %" PRIu64 "\n", metric.name,
                  (double)stats->duration_ms / 1000, metric.name, count);
}

static void metrics_write(struct buffer *out, const struct stats *stats,
                          const struct service_config *config)
{
    add_heading(out, &(struct metric){"build_info", "gauge", "The version that is running."});
    buffer_add_text(out, "picket_build_info{version=\"" PICKET_VERSION "\"} 1\n");
    for (size_t i = 0; i < COUNT_OF(overall); i++) {
        add_heading(out, &overall[i]);
        add_samples(out, &overall[i], stats, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(per_client); i++) {
        add_heading(out, &per_client[i]);
        for (size_t j = 0; j < config->client_count; j++) {
            const struct client *client = &config->clients[j];
            add_samples(out, &per_client[i], &stats->clients[client->stats_index], client->name);
        }
    }
    add_durations(out, stats);
}

/* Fills in the body, and returns the status code with its reason phrase. */
static const char *write_page(const struct metrics_server *server, const struct http_head *request,
                              struct buffer *body)
{
    struct span path = request->target;
    const char *query = memchr(path.at, '?', path.size);
    if (query)
        path.size = (size_t)(query - path.at);
    if (span_is(path, "/metrics")) {
        metrics_write(body, server->stats, server->config);
        return "200 OK";
    }
    if (span_is(path, "/healthz")) {
        const char *trouble = server->draining              ? "draining\n"
                              : server->stats->workers_down ? "a worker is down\n"
                                                            : NULL;
        buffer_add_text(body, trouble ? trouble : "ok\n");
        return trouble ? "503 Service Unavailable" : "200 OK";
    }
    buffer_add_text(body, "This port serves /metrics and /healthz\n");
    return "404 Not Found";
}

static bool scrape_respond(struct scrape *scrape, const struct http_head *request)
{
    AUTO_BUFFER struct buffer body = {0};
    AUTO_BUFFER struct buffer out = {0};
    const char *line = write_page(scrape->server, request, &body);
    buffer_printf(&out,
                  "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                  "Content-Length: %zu\r\nConnection: close\r\n\r\n",
                  line, body.size);
    if (!span_is(request->method, "HEAD"))
        buffer_add(&out, body.data, body.size);
    scrape->responded = !body.failed && !out.failed;
    if (scrape->responded)
        stream_write(&scrape->stream, out.data, out.size);
    return scrape->responded;
}

/* Returns false when the connection should be closed. */
static bool scrape_advance(struct scrape *scrape)
{
    struct http_head request;
    if (!scrape->responded) {
        stream_fill(&scrape->stream, HTTP_HEAD_LIMIT);
        struct cursor in = stream_input(&scrape->stream);
        enum parse_status status = http_parse_request(&request, in.at, in.left, &scrape->scanned);
        if (status != PARSE_DONE)
            return status == PARSE_INCOMPLETE && !scrape->stream.ended;
        if (!scrape_respond(scrape, &request))
            return false;
    }
    return stream_blocked(&scrape->stream);
}

static void on_event(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    struct scrape *scrape = argument;
    stream_ready(&scrape->stream, what);
    if ((what & EV_TIMEOUT) || !scrape_advance(scrape) || !stream_watch(&scrape->stream))
        scrape_close(scrape);
}

/* When every slot is in use, they are evicted round-robin, so that stalled connections can't lock
 * out a health check. */
static void on_accepted(void *argument, int fd, const struct sockaddr *peer)
{
    (void)peer;
    static const struct timeval timeout = {.tv_sec = 10};
    struct metrics_server *server = argument;
    for (size_t i = 0; i < SCRAPE_LIMIT && server->scrapes[server->next].stream.pool; i++)
        server->next = (server->next + 1) % SCRAPE_LIMIT;
    struct scrape *scrape = &server->scrapes[server->next];
    server->next = (server->next + 1) % SCRAPE_LIMIT;
    scrape_close(scrape);
    *scrape = (struct scrape){.server = server};
    stream_open(&scrape->stream, &server->streams, fd, scrape);
    evtimer_assign(&scrape->deadline, server->streams.base, on_event, scrape);
    if (evtimer_add(&scrape->deadline, &timeout) != 0 || !stream_watch(&scrape->stream))
        scrape_close(scrape);
}

struct metrics_server *metrics_server_new(struct event_base *base, int listener,
                                          const struct stats *stats,
                                          const struct service_config *config, struct error *error)
{
    struct metrics_server *server = allocate(sizeof *server, error);
    if (!server) {
        fd_close(&listener);
        return NULL;
    }
    server->stats = stats;
    server->config = config;
    server->streams.base = base;
    server->streams.on_event = on_event;
    server->acceptor = acceptor_new(base, listener, on_accepted, server, error);
    if (server->acceptor)
        return server;
    free(server);
    return NULL;
}

void metrics_server_free(struct metrics_server *server)
{
    if (!server)
        return;
    metrics_server_stop_accepting(server);
    for (size_t i = 0; i < SCRAPE_LIMIT; i++)
        scrape_close(&server->scrapes[i]);
    free(server);
}

void metrics_server_draining(struct metrics_server *server)
{
    server->draining = true;
}

void metrics_server_stop_accepting(struct metrics_server *server)
{
    acceptor_free(server->acceptor);
    server->acceptor = NULL;
}

bool metrics_server_busy(const struct metrics_server *server)
{
    for (size_t i = 0; i < SCRAPE_LIMIT; i++)
        if (server->scrapes[i].stream.pool)
            return true;
    return false;
}
