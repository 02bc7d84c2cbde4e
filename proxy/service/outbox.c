#include "proxy/service/outbox.h"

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

struct outbox {
    int channel;
    struct evbuffer *lines;
    size_t unsent; /* after the last try */
    struct event *timer;
};

static void send_soon(struct outbox *outbox)
{
    const struct timeval delay = {.tv_usec = DELAY_MS * 1000L};
    if (evbuffer_get_length(outbox->lines) && !evtimer_pending(outbox->timer, NULL))
        evtimer_add(outbox->timer, &delay);
}

static void send_now(struct outbox *outbox)
{
    if (evbuffer_write(outbox->lines, outbox->channel) < 0 && errno != EAGAIN && errno != EINTR)
        evbuffer_drain(outbox->lines, evbuffer_get_length(outbox->lines));
    outbox->unsent = evbuffer_get_length(outbox->lines);
    send_soon(outbox);
}

static void on_timer(evutil_socket_t unused, short what, void *outbox)
{
    (void)unused;
    (void)what;
    send_now(outbox);
}

struct outbox *outbox_new(struct event_base *base, int channel)
{
    struct outbox *outbox = malloc(sizeof *outbox);
    if (!outbox)
        return NULL;
    *outbox = (struct outbox){channel, evbuffer_new(), 0, evtimer_new(base, on_timer, outbox)};
    if (outbox->lines && outbox->timer)
        return outbox;
    outbox_free(outbox);
    return NULL;
}

void outbox_free(struct outbox *outbox)
{
    if (!outbox)
        return;
    if (outbox->lines) {
        const void *rest = evbuffer_pullup(outbox->lines, -1);
        if (rest && !fd_write_all(outbox->channel, rest, evbuffer_get_length(outbox->lines)))
            errno = 0; /* the master has gone, and nobody else can write the log */
        evbuffer_free(outbox->lines);
    }
    if (outbox->timer)
        event_free(outbox->timer);
    free(outbox);
}

bool outbox_add(struct outbox *outbox, const char *line, size_t size)
{
    size_t waiting = evbuffer_get_length(outbox->lines);
    if (waiting > BACKLOG_LIMIT || evbuffer_add(outbox->lines, line, size) != 0)
        return false;
    if (waiting >= outbox->unsent + BATCH_SIZE)
        send_now(outbox);
    else
        send_soon(outbox);
    return true;
}

void outbox_say(struct outbox *outbox, const char *line)
{
    if (evbuffer_add(outbox->lines, line, strlen(line)) == 0)
        send_now(outbox);
}
