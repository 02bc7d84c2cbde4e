/* Sends messages on a channel that doesn't block, and queues those that don't fit yet, so that a
 * suspended client can't stall the supervisor. It borrows the loop and the channel. */
#pragma once

#include "base/buffer.h"

struct event_base;

struct outbox {
    int channel;
    struct event *writable;
    struct buffer queue; /* blobs, each a type and a body */
    size_t sent;         /* bytes of the queue */
};

bool outbox_open(struct outbox *outbox, struct event_base *base, int channel) MUST_USE;
/* Whether so much is waiting that only what is essential should be sent. */
bool outbox_is_full(const struct outbox *outbox);
void outbox_send(struct outbox *outbox, uint8_t type, const struct buffer *body);
void outbox_close(struct outbox *outbox);
