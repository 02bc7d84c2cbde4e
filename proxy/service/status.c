#include "proxy/service/status.h"

#include "base/fd.h"
#include "proxy/io/acceptor.h"
#include "proxy/io/stream.h"
#include "proxy/service/metrics.h"
#include "proxy/wire/http_head.h"
#include <string.h>

enum {
    SCRAPE_LIMIT = 32
};

struct scrape {
    struct status *status;
    struct stream stream;
    struct event deadline;
    size_t scanned;
    bool answered;
};

struct status {
    const struct ledger *ledger;
    const struct settings *settings;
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

/* Returns the status line's end. */
static const char *write_page(const struct status *status, const struct http_head *request,
                              struct buffer *body)
{
    struct span path = request->target;
    const char *query = memchr(path.at, '?', path.size);
    if (query)
        path.size = (size_t)(query - path.at);
    if (span_is(path, "/metrics")) {
        metrics_write(body, status->ledger, status->settings);
        return "200 OK";
    }
    if (span_is(path, "/healthz")) {
        buffer_add_text(body, status->draining ? "draining\n" : "ok\n");
        return status->draining ? "503 Service Unavailable" : "200 OK";
    }
    buffer_add_text(body, "This port serves /metrics and /healthz\n");
    return "404 Not Found";
}

static bool answer(struct scrape *scrape, const struct http_head *request)
{
    AUTO_BUFFER struct buffer body = {0};
    AUTO_BUFFER struct buffer out = {0};
    const char *line = write_page(scrape->status, request, &body);
    buffer_printf(&out,
                  "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                  "Content-Length: %zu\r\nConnection: close\r\n\r\n",
                  line, body.size);
    if (!span_is(request->method, "HEAD"))
        buffer_add(&out, body.data, body.size);
    scrape->answered = !body.failed && !out.failed;
    if (scrape->answered)
        stream_write(&scrape->stream, out.data, out.size);
    return scrape->answered;
}

/* False once there is no more to do. */
static bool advance(struct scrape *scrape)
{
    struct http_head request;
    if (!scrape->answered) {
        stream_fill(&scrape->stream, HTTP_HEAD_LIMIT);
        struct cursor in = stream_input(&scrape->stream);
        enum parse_status status = http_parse_request(&request, in.at, in.left, &scrape->scanned);
        if (status != PARSE_DONE)
            return status == PARSE_INCOMPLETE && !scrape->stream.ended;
        if (!answer(scrape, &request))
            return false;
    }
    return stream_blocked(&scrape->stream);
}

static void on_event(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    struct scrape *scrape = argument;
    stream_ready(&scrape->stream, what);
    if ((what & EV_TIMEOUT) || !advance(scrape) || !stream_watch(&scrape->stream))
        scrape_close(scrape);
}

/* Slots are taken in turn, so that stalled callers make way rather than shut out a health check. */
static void on_accepted(void *argument, int fd, const struct sockaddr *peer)
{
    (void)peer;
    static const struct timeval patience = {.tv_sec = 10};
    struct status *status = argument;
    for (size_t i = 0; i < SCRAPE_LIMIT && status->scrapes[status->next].stream.pool; i++)
        status->next = (status->next + 1) % SCRAPE_LIMIT;
    struct scrape *scrape = &status->scrapes[status->next];
    status->next = (status->next + 1) % SCRAPE_LIMIT;
    scrape_close(scrape);
    *scrape = (struct scrape){.status = status};
    stream_open(&scrape->stream, &status->streams, fd, scrape);
    evtimer_assign(&scrape->deadline, status->streams.base, on_event, scrape);
    if (evtimer_add(&scrape->deadline, &patience) != 0 || !stream_watch(&scrape->stream))
        scrape_close(scrape);
}

struct status *status_new(struct event_base *base, int listener, const struct ledger *ledger,
                          const struct settings *settings, struct error *error)
{
    struct status *status = calloc(1, sizeof *status);
    if (!status) {
        fd_close(&listener);
        error_set(error, "out of memory");
        return NULL;
    }
    status->ledger = ledger;
    status->settings = settings;
    status->streams.base = base;
    status->streams.on_event = on_event;
    status->acceptor = acceptor_new(base, listener, on_accepted, status, error);
    if (status->acceptor)
        return status;
    free(status);
    return NULL;
}

void status_free(struct status *status)
{
    if (!status)
        return;
    status_stop_accepting(status);
    for (size_t i = 0; i < SCRAPE_LIMIT; i++)
        scrape_close(&status->scrapes[i]);
    free(status);
}

void status_draining(struct status *status)
{
    status->draining = true;
}

void status_stop_accepting(struct status *status)
{
    acceptor_free(status->acceptor);
    status->acceptor = NULL;
}

bool status_busy(const struct status *status)
{
    for (size_t i = 0; i < SCRAPE_LIMIT; i++)
        if (status->scrapes[i].stream.pool)
            return true;
    return false;
}
