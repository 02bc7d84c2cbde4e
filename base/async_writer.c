#include "base/async_writer.h"

#include "base/clock.h"
#include "base/fd.h"
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#define BATCH_INTERVAL_NS 10000000
#define STALL_TIMEOUT_MS 1000
#define DRAIN_TIMEOUT_MS 10000
#define DRAIN_STEP_NS 500000
#define SUSPEND_TIMEOUT_MS 200
#define CONSUMED_PIECE ((size_t)64 << 10)

struct async_writer {
    int fd;
    size_t limit;
    enum async_mode mode;
    async_consumer *consume; /* NULL if lines go to `fd` */
    void *context;
    pthread_t thread;
    bool started;
    pthread_mutex_t lock; /* protects the members below */
    pthread_cond_t changed;
    struct buffer waiting;
    struct buffer taken; /* what the thread is working through, of which `written` bytes are done */
    size_t written;
    size_t unwritten; /* bytes that are queued, or that the thread is writing */
    bool held, nudged, suspended, closing;
    bool writing;   /* the thread has released the lock to write */
    bool ended;     /* the thread has returned, and must be joined */
    bool abandoned; /* the thread is stuck in a write, and frees the writer if that ever ends */
};

struct async_writer *async_writer_new(int fd, size_t limit, enum async_mode mode)
{
    struct async_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        fd_close(&fd);
        return NULL;
    }
    *writer = (struct async_writer){fd, limit, mode, .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .changed = PTHREAD_COND_INITIALIZER};
    return writer;
}

struct async_writer *async_writer_new_calling(async_consumer *consume, void *context, size_t limit)
{
    struct async_writer *writer = async_writer_new(-1, limit, ASYNC_LINES);
    if (writer) {
        writer->consume = consume;
        writer->context = context;
    }
    return writer;
}

void async_writer_forget(struct async_writer *writer)
{
    if (!writer)
        return;
    buffer_free(&writer->waiting);
    buffer_free(&writer->taken);
    fd_close(&writer->fd);
    free(writer);
}

static void destroy_writer(struct async_writer *writer)
{
    pthread_mutex_destroy(&writer->lock);
    pthread_cond_destroy(&writer->changed);
    async_writer_forget(writer);
}

static size_t piece_size(const struct async_writer *writer, const char *lines, size_t size)
{
    if (!writer->consume)
        return writer->mode == ASYNC_LINES ? fd_atomic_lines(lines, size) : size;
    const char *end =
        size > CONSUMED_PIECE ? memchr(lines + CONSUMED_PIECE, '\n', size - CONSUMED_PIECE) : NULL;
    return end ? (size_t)(end + 1 - lines) : size;
}

/* Called with the lock held. It releases the lock while it writes. */
static void write_piece(struct async_writer *writer)
{
    const char *lines = buffer_text(&writer->taken) + writer->written;
    size_t left = writer->taken.size - writer->written, piece = piece_size(writer, lines, left);
    writer->nudged = false;
    writer->writing = true;
    pthread_mutex_unlock(&writer->lock);
    if (writer->consume)
        writer->consume(writer->context, lines, piece);
    else if (!fd_write_all(writer->fd, lines, piece))
        piece = left; /* the reader has gone */
    if (writer->mode == ASYNC_BATCHES)
        nanosleep(&(struct timespec){.tv_nsec = BATCH_INTERVAL_NS}, NULL);
    pthread_mutex_lock(&writer->lock);
    writer->writing = false;
    writer->written += piece;
    writer->unwritten -= piece;
}

static void *writer_thread(void *argument)
{
    struct async_writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    while (!writer->closing && !writer->suspended) {
        if (writer->written == writer->taken.size) {
            buffer_free(&writer->taken);
            writer->taken = writer->waiting;
            writer->waiting = (struct buffer){0};
            writer->written = 0;
        }
        if ((writer->taken.size || writer->nudged) && !writer->held)
            write_piece(writer);
        else
            pthread_cond_wait(&writer->changed, &writer->lock);
    }
    bool abandoned = writer->abandoned;
    writer->ended = true;
    pthread_mutex_unlock(&writer->lock);
    if (abandoned)
        destroy_writer(writer);
    return NULL;
}

/* The thread blocks every signal, so that the event loop gets them and SIGPIPE kills nothing. */
static bool start_thread(struct async_writer *writer)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    writer->started = pthread_create(&writer->thread, NULL, writer_thread, writer) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return writer->started;
}

static bool enqueue(struct async_writer *writer, const char *line, size_t size, size_t limit)
{
    if (!writer->started && !writer->suspended && !start_thread(writer))
        return false;
    pthread_mutex_lock(&writer->lock);
    size_t before = writer->waiting.size;
    if (writer->unwritten + size <= limit)
        buffer_add(&writer->waiting, line, size);
    size_t added = writer->waiting.size - before;
    writer->waiting.failed = false; /* there may be memory for the next line */
    writer->unwritten += added;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    return added == size;
}

bool async_writer_put(struct async_writer *writer, const struct buffer *line)
{
    return !line->failed && enqueue(writer, line->data, line->size, writer->limit);
}

bool async_writer_force(struct async_writer *writer, const char *line)
{
    return enqueue(writer, line, strlen(line), SIZE_MAX);
}

bool async_writer_put_lines(struct async_writer *writer, const char *lines, size_t size)
{
    return enqueue(writer, lines, size, writer->limit);
}

void async_writer_nudge(struct async_writer *writer)
{
    if (!writer->started && !writer->suspended && !start_thread(writer))
        return;
    pthread_mutex_lock(&writer->lock);
    writer->nudged = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

/* Returns whether the thread is gone. */
static bool set_suspended(struct async_writer *writer, bool suspended)
{
    pthread_mutex_lock(&writer->lock);
    bool ended = writer->ended;
    writer->ended = false;
    writer->suspended = suspended;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    if (ended) {
        pthread_join(writer->thread, NULL);
        writer->started = false;
    }
    return !writer->started;
}

void async_writer_suspend(struct async_writer *writer)
{
    uint64_t deadline = clock_ms() + SUSPEND_TIMEOUT_MS;
    while (!set_suspended(writer, true) && clock_ms() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = DRAIN_STEP_NS}, NULL);
}

void async_writer_resume(struct async_writer *writer)
{
    if (set_suspended(writer, false) && writer->unwritten)
        start_thread(writer); /* if that fails, the next line tries again */
}

void async_writer_hold(struct async_writer *writer, bool held)
{
    pthread_mutex_lock(&writer->lock);
    writer->held = held;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

size_t async_writer_backlog(struct async_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    size_t size = writer->unwritten;
    pthread_mutex_unlock(&writer->lock);
    return size;
}

bool async_writer_drain(struct async_writer *writer)
{
    uint64_t began = clock_ms(), moved = began;
    async_writer_hold(writer, false);
    for (size_t left, before = 0; (left = async_writer_backlog(writer)); before = left) {
        uint64_t now = clock_ms();
        if (left != before)
            moved = now;
        if (now - moved > STALL_TIMEOUT_MS || now - began > DRAIN_TIMEOUT_MS)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = DRAIN_STEP_NS}, NULL);
    }
    return true;
}

bool async_writer_free(struct async_writer *writer)
{
    if (!writer)
        return true;
    pthread_t thread = writer->thread;
    pthread_mutex_lock(&writer->lock);
    bool abandoned = writer->abandoned = writer->writing;
    writer->closing = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    if (abandoned) {
        pthread_detach(thread);
        return false;
    }
    if (writer->started)
        pthread_join(thread, NULL);
    destroy_writer(writer);
    return true;
}
