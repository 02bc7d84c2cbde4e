/* A non-blocking socket with an input buffer, for bytes that were read but not yet used, and an
 * output buffer, for bytes that were written but not yet sent. The stream owns the socket. Its
 * owner calls stream_ready for each event, does what work it can, and calls stream_watch before it
 * returns to the event loop.
 *
 * Transports, such as TLS, may be stacked on the socket. The owner still reads and writes plain
 * bytes: `in` holds them decoded and `out` encoded. Only a stream with no transport is spliced.
 *
 * These invariants hold between calls:
 *
 * Order. stream_move empties `in` before it reads the socket. Output leaves from `pipe` first and
 * from `out` second, and a write goes straight to the socket only when both are empty.
 *
 * Backpressure. A stream is blocked while `pipe` or `out` holds bytes, and stream_move reads
 * nothing for a blocked destination. A source that is left unread stays `readable`, and isn't
 * watched for input until it has been read. So stream_move queues at most one read, and TCP's flow
 * control slows the sender. stream_write has no limit, so its caller must check stream_blocked.
 *
 * Fairness. A stream reads once for each event, so none can starve the others. Only after the peer
 * has closed does it go on through short reads, to reach the end of the input.
 *
 * Memory. An empty buffer is freed and an empty pipe is returned, so an idle stream holds neither.
 * The pool's buffers are shared by all streams, and hold nothing between calls.
 *
 * Failure. Reads and writes return no errors. They set `ended`, `reset` and `write_failed`, which
 * stay set until the stream is closed. Input can still be waiting after `ended`; stream_exhausted
 * tells when it is used up. Lost bytes always set `reset` or `write_failed`, so the owner can tell
 * a truncated transfer from a complete one. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "proxy/io/pipes.h"
#include "proxy/io/transport.h"
#include <event2/event.h>
#include <event2/event_struct.h>

/* The most transports on one socket: TLS to a proxy, and TLS through its tunnel. */
#define STREAM_DEPTH 2

/* What the streams of one loop share. */
struct stream_pool {
    struct event_base *base;
    event_callback_fn on_event; /* gets the stream's owner; must call stream_ready */
    struct pipe_pool pipes;
    struct buffer decoded[STREAM_DEPTH], encoded[STREAM_DEPTH], reply;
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
    bool peer_closed;  /* the peer's FIN has arrived, perhaps behind unread data */
    bool ended;        /* nothing more will be read */
    bool reset;        /* the input ends, or will end, in an error and not a FIN */
    bool write_failed; /* a write failed; later ones are dropped */
    bool shut;
    bool bulk; /* the last read was large enough to make splice worthwhile */
    uint8_t depth;
    struct transport *transports[STREAM_DEPTH]; /* the first is next to the socket */
    struct backlog in, out;
    struct pipe *pipe;       /* spliced output, which is sent before `out` */
    uint64_t received, sent; /* of plain bytes */
    struct event event;
};

/* Frees what the pool holds. All its streams must be closed. */
void stream_pool_close(struct stream_pool *pool);

/* The byte counts continue from any socket that the stream had before. */
void stream_open(struct stream *stream, struct stream_pool *pool, int fd, void *owner);
/* Like stream_open, with the socket, transports and buffers of `from`, which is then closed. */
void stream_take(struct stream *stream, struct stream_pool *pool, struct stream *from, void *owner);
/* Puts a transport on top, gives it the buffered input, and starts its handshake, which reading
 * then drives. It takes ownership even on failure. It fails if `transport` is NULL or the stack
 * full. */
bool stream_push(struct stream *stream, struct transport *transport) MUST_USE;
/* Returns the topmost transport, or NULL. */
const struct transport *stream_transport(const struct stream *stream);
void stream_close(struct stream *stream);
/* Closes with a TCP reset, so that the peer sees a failure. */
void stream_abort(struct stream *stream);
void stream_ready(struct stream *stream, short what);
/* Asks the loop for the events that the stream now needs. */
bool stream_watch(struct stream *stream) MUST_USE;

/* Reads more into the input buffer, unless it holds `limit` bytes. Only a transport can take
 * it beyond that, by one read. */
void stream_fill(struct stream *stream, size_t limit);
/* Returns the buffered input, which is valid until the next call that reads or consumes. */
struct cursor stream_input(const struct stream *stream);
void stream_consume(struct stream *stream, size_t size);
/* Returns the buffered input, or else what one read brings, without copying it. The caller may
 * write to streams, but must call stream_give_back before anything reads from one. */
struct cursor stream_borrow(struct stream *stream);
/* `rest` is the end of the borrowed input that was not used. It stays buffered. */
void stream_give_back(struct stream *stream, struct cursor rest);
/* Whether the input has ended and all of it has been consumed. */
bool stream_exhausted(const struct stream *stream);

/* Sends the bytes, and buffers those that the socket won't take now. */
void stream_write(struct stream *stream, const void *bytes, size_t size);
bool stream_blocked(const struct stream *stream);
/* Counts the bytes that were written but that the socket has not taken yet. */
size_t stream_output_size(const struct stream *stream);
/* Whether all that `from` will ever receive has been written to the socket of `to`. */
bool stream_delivered(const struct stream *from, const struct stream *to);
/* Ends the transports' output, and half-closes the socket. The stream must not be blocked. */
void stream_shut(struct stream *stream);

/* Moves up to `most` bytes, unless `to` is blocked, and returns how many. If `most` is UINT64_MAX,
 * the last bytes may be held for the FIN, so the caller must shut or close `to` when the input
 * ends. */
size_t stream_move(struct stream *from, struct stream *to, uint64_t most);
