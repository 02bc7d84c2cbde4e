/* Typed messages with descriptors between the host and the sandbox's init, over a SOCK_SEQPACKET
 * pair. Each user of a channel numbers its own types. Sending is safe from several threads. Uses
 * libc alone. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

#define CHANNEL_MAX_BODY ((size_t)64 << 10)
#define CHANNEL_MAX_FDS 16

struct message {
    uint8_t type;
    struct cursor body;       /* points into `storage` */
    int fds[CHANNEL_MAX_FDS]; /* owned by the receiver; close-on-exec */
    size_t fd_count;
    uint8_t storage[CHANNEL_MAX_BODY + 1];
};

enum channel_status {
    CHANNEL_MESSAGE,
    CHANNEL_EMPTY,
    CHANNEL_CLOSED,
    CHANNEL_BROKEN
};

/* Both ends block, and close on exec. */
bool channel_open(int pair[2], struct error *error) MUST_USE;
/* The caller keeps its descriptors. On a non-blocking end that is full, error->code is EAGAIN. */
bool channel_send(int channel, uint8_t type, const void *body, size_t size, const int *fds,
                  size_t fd_count, struct error *error) MUST_USE;
/* Returns CHANNEL_EMPTY only if `wait` is false. A receiver that has run out of descriptors gets
 * the message without any. */
enum channel_status channel_receive(int channel, bool wait, struct message *message,
                                    struct error *error) MUST_USE;
/* Closes the descriptors that were not taken out with fd_take. */
void message_release(struct message *message);
