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

void stream_close(struct stream *stream)
{
    if (!stream->pool)
        return;
    if (stream->watching)
        event_del(&stream->event);
    fd_close(&stream->fd);
    backlog_clear(&stream->in);
    backlog_clear(&stream->out);
    return_pipe(stream);
    *stream = (struct stream){.fd = -1, .received = stream->received, .sent = stream->sent};
}

void stream_abort(struct stream *stream)
{
    if (stream->pool)
        socket_reset_on_close(stream->fd);
    stream_close(stream);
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
    stream->received += size;
    if (size)
        stream->bulk = size >= BULK_SIZE;
    return size;
}

static size_t read_scratch(struct stream *stream, uint64_t most)
{
    if (!stream->readable || stream->ended)
        return 0;
    size_t size = smaller(sizeof stream->pool->scratch, most);
    return count_received(stream, recv(stream->fd, stream->pool->scratch, size, 0));
}

void stream_fill(struct stream *stream, size_t limit)
{
    while (stream->readable && !stream->ended && stream_input(stream).left < limit) {
        size_t size = read_scratch(stream, limit - stream_input(stream).left);
        if (size && !backlog_add(&stream->in, stream->pool->scratch, size))
            mark_broken(stream);
    }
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

static ssize_t send_bytes(int fd, const void *bytes, size_t size, bool last)
{
    return last ? socket_send_last(fd, bytes, size) : send(fd, bytes, size, 0);
}

static void write_bytes(struct stream *stream, const void *bytes, size_t size, bool last)
{
    if (!size || stream->write_failed)
        return;
    size_t sent =
        stream_blocked(stream) ? 0 : count_sent(stream, send_bytes(stream->fd, bytes, size, last));
    if (sent < size && !stream->write_failed &&
        !backlog_add(&stream->out, (const char *)bytes + sent, size - sent))
        mark_broken(stream);
}

void stream_write(struct stream *stream, const void *bytes, size_t size)
{
    write_bytes(stream, bytes, size, false);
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
    /* If this fails the peer has gone, and the next read will say how. */
    if (!stream->shut)
        (void)shutdown(stream->fd, SHUT_WR);
    stream->shut = true;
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
    struct cursor waiting = stream_input(from);
    size_t moved = smaller(waiting.left, most);
    if (moved) {
        stream_write(to, waiting.at, moved);
        stream_consume(from, moved);
        return moved;
    }
    bool worthwhile = from->bulk && most >= BULK_SIZE && !to->write_failed;
    if (worthwhile && from->readable && !from->ended && try_splice(from, to, most, &moved))
        return moved;
    moved = read_scratch(from, most);
    write_bytes(to, from->pool->scratch, moved, from->readable && most == UINT64_MAX);
    return moved;
}
