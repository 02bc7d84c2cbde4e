#include "proxy/io/stream.h"

#include "base/fd.h"
#include "proxy/io/sockets.h"
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

/* Below this, copying costs less than splicing. */
enum {
    BULK_SIZE = 16 << 10
};

static size_t smaller(size_t a, uint64_t b)
{
    return b < a ? (size_t)b : a;
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static struct cursor backlog_left(const struct backlog *backlog)
{
    return cursor_over(buffer_text(&backlog->bytes) + backlog->used,
                       backlog->bytes.size - backlog->used);
}

static void backlog_clear(struct backlog *backlog)
{
    buffer_free(&backlog->bytes);
    backlog->used = 0;
}

static void backlog_consume(struct backlog *backlog, size_t size)
{
    backlog->used += size;
    if (backlog->used == backlog->bytes.size)
        backlog_clear(backlog);
}

static bool backlog_add(struct backlog *backlog, const void *bytes, size_t size)
{
    if (backlog->used) {
        struct cursor left = backlog_left(backlog);
        memmove(backlog->bytes.data, left.at, left.left);
        buffer_truncate(&backlog->bytes, left.left);
        backlog->used = 0;
    }
    buffer_add(&backlog->bytes, bytes, size);
    return !backlog->bytes.failed;
}

static void return_pipe(struct stream *stream)
{
    if (stream->pipe)
        pipe_return(stream->pipe);
    stream->pipe = NULL;
}

/* Empties one of the pool's buffers, and keeps its memory for the next call. */
static struct buffer *reuse(struct buffer *buffer)
{
    if (buffer->failed)
        buffer_free(buffer);
    buffer_truncate(buffer, 0);
    return buffer;
}

static struct cursor contents(const struct buffer *buffer)
{
    return cursor_over(buffer_text(buffer), buffer->size);
}

void stream_pool_close(struct stream_pool *pool)
{
    pipe_pool_close(&pool->pipes);
    for (size_t i = 0; i < STREAM_DEPTH; i++) {
        buffer_free(&pool->decoded[i]);
        buffer_free(&pool->encoded[i]);
    }
    buffer_free(&pool->reply);
}

void stream_open(struct stream *stream, struct stream_pool *pool, int fd, void *owner)
{
    *stream = (struct stream){
        .pool = pool,
        .fd = fd,
        .received = stream->received,
        .sent = stream->sent,
    };
    event_assign(&stream->event, pool->base, fd, 0, pool->on_event, owner);
}

void stream_take(struct stream *stream, struct stream_pool *pool, struct stream *from, void *owner)
{
    uint64_t received = stream->received + stream_input(from).left, sent = stream->sent;
    if (from->watching)
        event_del(&from->event);
    *stream = *from;
    *from = (struct stream){.fd = -1};
    stream->pool = pool;
    stream->watching = 0;
    stream->received = received;
    stream->sent = sent;
    event_assign(&stream->event, pool->base, stream->fd, 0, pool->on_event, owner);
}

const struct transport *stream_transport(const struct stream *stream)
{
    return stream->depth ? stream->transports[stream->depth - 1] : NULL;
}

bool stream_watch(struct stream *stream)
{
    short wanted = (short)((stream->readable || stream->ended ? 0 : EV_READ | EV_CLOSED) |
                           (stream_blocked(stream) ? EV_WRITE : 0));
    if (!stream->pool || wanted == stream->watching)
        return true;
    if (stream->watching)
        event_del(&stream->event);
    stream->watching = wanted;
    if (!wanted)
        return true;
    event_assign(&stream->event, stream->pool->base, stream->fd, (short)(wanted | EV_PERSIST),
                 stream->pool->on_event, event_get_callback_arg(&stream->event));
    return event_add(&stream->event, NULL) == 0;
}

static void stop_writing(struct stream *stream, bool reset)
{
    stream->write_failed = true;
    stream->reset |= reset;
    backlog_clear(&stream->out);
    return_pipe(stream);
}

/* Called when a buffer can't grow. Bytes were lost, so the stream must look reset, and not open or
 * cleanly closed. */
static void mark_broken(struct stream *stream)
{
    stream->ended = true;
    stream_consume(stream, stream_input(stream).left);
    stop_writing(stream, true);
}

/* A failed write clears the socket's pending error, so the next read would not report a reset. It
 * is therefore recorded here. EPIPE means that the peer had sent its FIN before the reset. */
static size_t count_sent(struct stream *stream, ssize_t result)
{
    if (result < 0 && !would_block())
        stop_writing(stream, errno != EPIPE);
    size_t size = result > 0 ? (size_t)result : 0;
    if (!stream->depth)
        stream->sent += size;
    return size;
}

static void flush_output(struct stream *stream)
{
    if (stream->pipe)
        count_sent(stream, pipe_drain(stream->pipe, stream->fd));
    if (stream->pipe && stream->pipe->held)
        return;
    return_pipe(stream);
    struct cursor left = backlog_left(&stream->out);
    size_t sent = left.left ? count_sent(stream, send(stream->fd, left.at, left.left, 0)) : 0;
    backlog_consume(&stream->out, sent);
    if (sent && stream->shut && !stream_blocked(stream))
        (void)shutdown(stream->fd, SHUT_WR);
}

static void write_socket(struct stream *stream, struct cursor bytes, bool last)
{
    size_t sent = 0;
    if (!stream_blocked(stream))
        sent = count_sent(stream, last ? socket_send_last(stream->fd, bytes.at, bytes.left)
                                       : send(stream->fd, bytes.at, bytes.left, 0));
    if (sent < bytes.left && !stream->write_failed &&
        !backlog_add(&stream->out, bytes.at + sent, bytes.left - sent))
        mark_broken(stream);
}

/* Writes through the lowest `depth` transports. */
static void write_below(struct stream *stream, size_t depth, struct cursor bytes, bool last)
{
    if (!bytes.left || stream->write_failed)
        return;
    while (depth-- > 0) {
        struct transport *transport = stream->transports[depth];
        struct buffer *wire = reuse(&stream->pool->encoded[depth]);
        if (!transport->ops->encode(transport, bytes, wire)) {
            stop_writing(stream, true);
            return;
        }
        bytes = contents(wire);
    }
    write_socket(stream, bytes, last);
}

/* A long write is encoded in pieces, so that the pool's buffers stay small. */
static void write_bytes(struct stream *stream, struct cursor bytes, bool last)
{
    size_t most = stream->depth ? 2 * sizeof stream->pool->scratch : SIZE_MAX;
    if (stream->depth && !stream->write_failed)
        stream->sent += bytes.left;
    while (bytes.left)
        write_below(stream, stream->depth, cursor_slice(&bytes, smaller(bytes.left, most)), last);
}

void stream_write(struct stream *stream, const void *bytes, size_t size)
{
    write_bytes(stream, cursor_over(bytes, size), false);
}

static void finish_transports(struct stream *stream)
{
    for (size_t depth = stream->depth; depth-- > 0;) {
        struct transport *transport = stream->transports[depth];
        struct buffer *wire = reuse(&stream->pool->reply);
        transport->ops->finish(transport, wire);
        write_below(stream, depth, contents(wire), true);
    }
}

static void release(struct stream *stream)
{
    if (stream->watching)
        event_del(&stream->event);
    fd_close(&stream->fd);
    for (size_t i = 0; i < stream->depth; i++)
        stream->transports[i]->ops->free(stream->transports[i]);
    backlog_clear(&stream->in);
    backlog_clear(&stream->out);
    return_pipe(stream);
    *stream = (struct stream){.fd = -1, .received = stream->received, .sent = stream->sent};
}

void stream_close(struct stream *stream)
{
    if (!stream->pool)
        return;
    if (!stream->shut && !stream_blocked(stream))
        finish_transports(stream);
    release(stream);
}

void stream_abort(struct stream *stream)
{
    if (!stream->pool)
        return;
    socket_reset_on_close(stream->fd);
    release(stream);
}

void stream_ready(struct stream *stream, short what)
{
    if (what & (EV_READ | EV_CLOSED))
        stream->readable = true;
    if (what & EV_CLOSED)
        stream->peer_closed = true;
    if (what & EV_WRITE)
        flush_output(stream);
}

static size_t count_received(struct stream *stream, ssize_t result)
{
    stream->readable = stream->peer_closed && result > 0 && result < BULK_SIZE;
    if (result == 0 || (result < 0 && !would_block())) {
        stream->ended = true;
        stream->reset |= result < 0;
    }
    size_t size = result > 0 ? (size_t)result : 0;
    if (!stream->depth)
        stream->received += size;
    if (size)
        stream->bulk = size >= BULK_SIZE;
    return size;
}

/* Passes input up through the transports, from the one at `depth`, and returns what comes out. */
static struct cursor decode_from(struct stream *stream, size_t depth, struct cursor bytes)
{
    for (; depth < stream->depth; depth++) {
        struct transport *transport = stream->transports[depth];
        struct buffer *plain = reuse(&stream->pool->decoded[depth]);
        struct buffer *reply = reuse(&stream->pool->reply);
        bool shaking_hands = !transport->established;
        transport->ops->decode(transport, bytes, stream->ended, plain, reply);
        if (!stream->shut)
            write_below(stream, depth, contents(reply), false);
        if (shaking_hands && bytes.left && !reply->size && !plain->size)
            socket_acknowledge(stream->fd);
        stream->ended |= transport->ended;
        stream->reset |= transport->failure != NULL;
        bytes = contents(plain);
    }
    stream->received += bytes.left;
    return bytes;
}

bool stream_push(struct stream *stream, struct transport *transport)
{
    if (transport && stream->depth == STREAM_DEPTH)
        transport->ops->free(transport);
    if (!transport || stream->depth == STREAM_DEPTH)
        return false;
    struct backlog early = stream->in;
    stream->in = (struct backlog){0};
    stream->transports[stream->depth++] = transport;
    struct cursor plain = decode_from(stream, stream->depth - 1U, backlog_left(&early));
    backlog_clear(&early);
    stream_give_back(stream, plain);
    return true;
}

/* Returns new input, in the pool's memory. `most` binds only a stream with no transport. A read
 * that brings just part of a record doesn't count as this event's one. */
static struct cursor read_once(struct stream *stream, uint64_t most)
{
    char *scratch = stream->pool ? stream->pool->scratch : NULL;
    size_t room = smaller(sizeof stream->pool->scratch, stream->depth ? UINT64_MAX : most);
    struct cursor bytes = cursor_over("", 0);
    while (!bytes.left && scratch && stream->readable && !stream->ended) {
        bytes = cursor_over(scratch, count_received(stream, recv(stream->fd, scratch, room, 0)));
        if (stream->depth)
            bytes = decode_from(stream, 0, bytes);
    }
    return bytes;
}

static void keep_input(struct stream *stream, struct cursor bytes)
{
    if (bytes.left && !backlog_add(&stream->in, bytes.at, bytes.left))
        mark_broken(stream);
}

void stream_fill(struct stream *stream, size_t limit)
{
    while (stream->readable && !stream->ended && stream_input(stream).left < limit)
        keep_input(stream, read_once(stream, limit - stream_input(stream).left));
}

static struct cursor borrow_at_most(struct stream *stream, uint64_t most)
{
    return stream->in.bytes.size ? stream_input(stream) : read_once(stream, most);
}

struct cursor stream_borrow(struct stream *stream)
{
    return borrow_at_most(stream, UINT64_MAX);
}

void stream_give_back(struct stream *stream, struct cursor rest)
{
    if (stream->in.bytes.size)
        stream_consume(stream, stream_input(stream).left - rest.left);
    else
        keep_input(stream, rest);
}

struct cursor stream_input(const struct stream *stream)
{
    return backlog_left(&stream->in);
}

void stream_consume(struct stream *stream, size_t size)
{
    backlog_consume(&stream->in, size);
}

bool stream_exhausted(const struct stream *stream)
{
    return stream->ended && !stream->in.bytes.size;
}

bool stream_blocked(const struct stream *stream)
{
    return stream->pipe || stream->out.bytes.size;
}

size_t stream_output_size(const struct stream *stream)
{
    return (stream->pipe ? stream->pipe->held : 0) + backlog_left(&stream->out).left;
}

bool stream_delivered(const struct stream *from, const struct stream *to)
{
    return stream_exhausted(from) && !stream_blocked(to);
}

void stream_shut(struct stream *stream)
{
    if (stream->shut)
        return;
    finish_transports(stream);
    stream->shut = true;
    /* If this fails the peer has gone, and the next read will say how. */
    if (!stream_blocked(stream))
        (void)shutdown(stream->fd, SHUT_WR);
}

/* Returns false if the caller must use recv instead. A splice that moves nothing doesn't prove the
 * end of the input: it also stops at urgent data, and seccomp may forbid it. */
static bool try_splice(struct stream *from, struct stream *to, uint64_t most, size_t *moved)
{
    struct pipe *pipe = pipe_borrow(&from->pool->pipes);
    if (!pipe)
        return false;
    ssize_t result = pipe_fill(pipe, from->fd, smaller(SIZE_MAX, most));
    if (result <= 0) {
        from->reset |=
            result < 0 && !would_block() && errno != EINVAL && errno != ENOSYS && errno != EPERM;
        pipe_return(pipe);
        return false;
    }
    *moved = count_received(from, result);
    to->pipe = pipe;
    flush_output(to);
    return true;
}

size_t stream_move(struct stream *from, struct stream *to, uint64_t most)
{
    if (stream_blocked(to))
        return 0;
    size_t moved = 0;
    bool buffered = from->in.bytes.size, raw = !from->depth && !to->depth;
    bool worthwhile = raw && !buffered && from->bulk && most >= BULK_SIZE && !to->write_failed;
    if (worthwhile && from->readable && !from->ended && try_splice(from, to, most, &moved))
        return moved;
    struct cursor rest = borrow_at_most(from, most);
    moved = smaller(rest.left, most);
    write_bytes(to, cursor_slice(&rest, moved), !buffered && from->readable && most == UINT64_MAX);
    stream_give_back(from, rest);
    return moved;
}
