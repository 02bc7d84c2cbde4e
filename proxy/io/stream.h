/* One non-blocking socket with what has been read but not used, and written but not sent. It owns
 * the socket, and holds no buffer while it is idle.
 *
 * Until its peer has finished, a stream reads once each time the loop finds it readable, so none
 * can starve the others. While its owner leaves it unread it isn't watched, which is all that
 * backpressure takes. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "proxy/io/pipes.h"
#include <event2/event.h>
#include <event2/event_struct.h>

/* What the streams of one loop share. */
struct stream_pool {
    struct event_base *base;
    event_callback_fn on_event; /* given a stream's owner; must call stream_ready */
    struct pipe_pool pipes;
    char scratch[128 << 10];
};

struct backlog {
    struct buffer bytes;
    size_t used;
};

struct stream {
    struct stream_pool *pool; /* NULL while it is closed */
    int fd;
    short watching;
    bool readable;
    bool peer_closed;  /* the end of the input has arrived, behind what is yet to be read */
    bool ended;        /* nothing more will be read */
    bool reset;        /* and that is, or will be, through a failure */
    bool write_failed; /* a write failed; later ones are dropped */
    bool shut;
    bool bulk; /* the last read was large enough for splice to pay */
    struct backlog in, out;
    struct pipe *pipe; /* goes before `out` */
    uint64_t received, sent;
    struct event event;
};

/* The counts of bytes carry on from any socket that the stream had before. */
void stream_open(struct stream *stream, struct stream_pool *pool, int fd, void *owner);
void stream_close(struct stream *stream);
/* Closes so that the peer sees a failure. */
void stream_abort(struct stream *stream);
void stream_ready(struct stream *stream, short what);
/* Asks the loop for the events that the stream now needs. */
bool stream_watch(struct stream *stream) MUST_USE;

/* Reads more, unless `limit` bytes are waiting already. */
void stream_fill(struct stream *stream, size_t limit);
/* What is waiting. Valid until the next call that reads or consumes. */
struct cursor stream_input(const struct stream *stream);
void stream_consume(struct stream *stream, size_t size);
/* Whether the input has ended and all of it has been consumed. */
bool stream_exhausted(const struct stream *stream);

/* Keeps what can't be sent at once. */
void stream_write(struct stream *stream, const void *bytes, size_t size);
bool stream_blocked(const struct stream *stream);
/* Whether all that `from` will ever receive has been written to the socket of `to`. */
bool stream_delivered(const struct stream *from, const struct stream *to);
/* Ends the output, which must not be blocked. */
void stream_shut(struct stream *stream);

/* Passes on up to `most` bytes, unless `to` is blocked, and returns how many. With UINT64_MAX,
 * the caller must pass on the end of the input when it comes. */
size_t stream_move(struct stream *from, struct stream *to, uint64_t most);
