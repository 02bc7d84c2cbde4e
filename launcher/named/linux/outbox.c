#include "launcher/named/linux/outbox.h"

#include "base/event.h"
#include "netns/channel.h"
#include <errno.h>

#define FULL_BYTES ((size_t)1 << 20)

/* A message that fails for any reason but a full channel is dropped. */
static void send_queued(struct outbox *outbox)
{
    struct error error;
    while (outbox->sent < outbox->queue.size) {
        struct cursor rest =
            cursor_over(outbox->queue.data + outbox->sent, outbox->queue.size - outbox->sent);
        struct cursor body = cursor_blob(&rest);
        uint8_t type = cursor_u8(&body);
        if (body.failed)
            break;
        if (!channel_send(outbox->channel, type, body.at, body.left, NULL, 0, &error) &&
            error.code == EAGAIN && event_add(outbox->writable, NULL) == 0)
            return;
        outbox->sent = outbox->queue.size - rest.left;
    }
    buffer_free(&outbox->queue);
    outbox->queue = (struct buffer){0};
    outbox->sent = 0;
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    send_queued(argument);
}

bool outbox_open(struct outbox *outbox, struct event_base *base, int channel)
{
    *outbox = (struct outbox){channel, event_new(base, channel, EV_WRITE, on_writable, outbox)};
    return outbox->writable != NULL;
}

bool outbox_is_full(const struct outbox *outbox)
{
    return outbox->queue.size >= FULL_BYTES;
}

void outbox_send(struct outbox *outbox, uint8_t type, const struct buffer *body)
{
    bool was_waiting = outbox->queue.size > 0;
    if (body->failed)
        return;
    buffer_add_u32(&outbox->queue, (uint32_t)body->size + 1);
    buffer_add_u8(&outbox->queue, type);
    buffer_add(&outbox->queue, body->data, body->size);
    if (!was_waiting)
        send_queued(outbox);
}

void outbox_close(struct outbox *outbox)
{
    event_release(&outbox->writable);
    buffer_free(&outbox->queue);
}
