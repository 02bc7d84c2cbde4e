/* A layer between a stream and its socket, such as TLS. It only converts bytes: the stream does all
 * the I/O and all the waiting. A transport takes every byte that it is given and hands back all
 * that it can, so it never holds data that an event would have to announce. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

struct transport {
    const struct transport_ops *ops;
    bool established;    /* the handshake has succeeded; it stays set */
    bool ended;          /* no more input will be decoded */
    const char *failure; /* why it ended, unless it did so cleanly */
};

struct transport_ops {
    /* Appends the data in `wire` to `plain`, and whatever the protocol must send to `reply`. `last`
     * says that the input ends here. The first call, which may have no bytes, starts the
     * handshake. */
    void (*decode)(struct transport *transport, struct cursor wire, bool last, struct buffer *plain,
                   struct buffer *reply);
    /* Fails unless the transport is established, so no data can reach an unverified peer. */
    bool (*encode)(struct transport *transport, struct cursor plain, struct buffer *wire);
    /* Appends what tells the peer that the output is complete. */
    void (*finish)(struct transport *transport, struct buffer *wire);
    void (*free)(struct transport *transport);
};
