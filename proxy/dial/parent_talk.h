/* Asks a parent proxy for a tunnel, by HTTP CONNECT or SOCKS5. It does no I/O: the caller sends
 * what is in `out` and feeds in what arrives. Nothing that the parent says is ever repeated, since
 * it might echo the credentials. */
#pragma once

#include "proxy/dial/parents.h"

#define PARENT_REPLY_MOST 32768

struct parent_talk {
    const struct parent *parent;
    const struct endpoint *target;
    void (*expect)(struct parent_talk *talk); /* NULL once it is over */
    struct buffer out, in;
    size_t received;

    enum dial_status status;
    char detail[120]; /* what the parent did: "refused the credentials" */
};

/* It borrows the parent and the target. */
void parent_talk_start(struct parent_talk *talk, const struct parent *parent,
                       const struct endpoint *target);
/* Returns how many bytes belong to the handshake. The rest are the tunnel's. */
size_t parent_talk_feed(struct parent_talk *talk, const uint8_t *bytes, size_t size);
void parent_talk_free(struct parent_talk *talk);

static inline bool parent_talk_over(const struct parent_talk *talk)
{
    return talk->expect == NULL;
}
