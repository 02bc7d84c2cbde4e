/* Asks a parent proxy for a tunnel, by HTTP CONNECT or SOCKS5. It does no I/O: the caller sends
 * what is in `out` and feeds in what arrives. Error messages never quote the parent's reply, which
 * might echo the credentials. */
#pragma once

#include "proxy/dial/parents.h"

#define PARENT_REPLY_MOST 32768

struct parent_handshake {
    const struct parent *parent;
    const struct endpoint *target;
    void (*expect)(struct parent_handshake *handshake); /* NULL once it is over */
    struct buffer out, in;
    size_t received;

    enum dial_status status;
    char detail[120]; /* completes a sentence that starts "the proxy ..." */
};

/* It borrows the parent and the target. */
void parent_handshake_start(struct parent_handshake *handshake, const struct parent *parent,
                            const struct endpoint *target);
/* Returns how many bytes belong to the handshake. The rest are the tunnel's. */
size_t parent_handshake_feed(struct parent_handshake *handshake, const uint8_t *bytes, size_t size);
void parent_handshake_free(struct parent_handshake *handshake);

static inline bool parent_handshake_over(const struct parent_handshake *handshake)
{
    return handshake->expect == NULL;
}
