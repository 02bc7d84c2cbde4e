#include "proxy/service/log_queue.h"

#include "base/fd.h"
#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <string.h>

enum {
    BATCH_SIZE = 64 << 10,
    BACKLOG_LIMIT = 16 << 20,
    DELAY_MS = 200, /* each batch wakes the master */
};

struct log_queue {
    int channel;
    struct evbuffer *lines;
    size_t unsent; /* after the last try */
    struct event *timer;
};

static void send_soon(struct log_queue *log_queue)
{
    const struct timeval delay = {.tv_usec = DELAY_MS * 1000L};
    if (evbuffer_get_length(log_queue->lines) && !evtimer_pending(log_queue->timer, NULL))
        evtimer_add(log_queue->timer, &delay);
}

static void send_now(struct log_queue *log_queue)
{
    if (evbuffer_write(log_queue->lines, log_queue->channel) < 0 && errno != EAGAIN &&
        errno != EINTR)
        evbuffer_drain(log_queue->lines, evbuffer_get_length(log_queue->lines));
    log_queue->unsent = evbuffer_get_length(log_queue->lines);
    send_soon(log_queue);
}

static void on_timer(evutil_socket_t unused, short what, void *log_queue)
{
    (void)unused;
    (void)what;
    send_now(log_queue);
}

struct log_queue *log_queue_new(struct event_base *base, int channel)
{
    struct log_queue *log_queue = malloc(sizeof *log_queue);
    if (!log_queue)
        return NULL;
    *log_queue =
        (struct log_queue){channel, evbuffer_new(), 0, evtimer_new(base, on_timer, log_queue)};
    if (log_queue->lines && log_queue->timer)
        return log_queue;
    log_queue_free(log_queue);
    return NULL;
}

void log_queue_free(struct log_queue *log_queue)
{
    if (!log_queue)
        return;
    if (log_queue->lines) {
        const void *rest = evbuffer_pullup(log_queue->lines, -1);
        if (rest && !fd_write_all(log_queue->channel, rest, evbuffer_get_length(log_queue->lines)))
            errno = 0; /* the master has gone, and nobody else can write the log */
        evbuffer_free(log_queue->lines);
    }
    if (log_queue->timer)
        event_free(log_queue->timer);
    free(log_queue);
}

bool log_queue_add(struct log_queue *log_queue, const char *line, size_t size)
{
    size_t waiting = evbuffer_get_length(log_queue->lines);
    if (waiting > BACKLOG_LIMIT || evbuffer_add(log_queue->lines, line, size) != 0)
        return false;
    if (waiting >= log_queue->unsent + BATCH_SIZE)
        send_now(log_queue);
    else
        send_soon(log_queue);
    return true;
}

void log_queue_send_now(struct log_queue *log_queue, const char *line)
{
    if (evbuffer_add(log_queue->lines, line, strlen(line)) == 0)
        send_now(log_queue);
}
