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

struct async_writer {
    int fd;
    size_t limit;
    enum async_mode mode;
    pthread_t thread;
    bool started;
    pthread_mutex_t lock; /* protects the members below */
    pthread_cond_t changed;
    struct buffer waiting;
    size_t unwritten; /* bytes that are queued, or that the thread is writing */
    bool held, closing;
    bool abandoned; /* the thread is stuck in a write, and frees the writer if that ever ends */
};

struct async_writer *async_writer_new(int fd, size_t limit, enum async_mode mode)
{
    struct async_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        close(fd);
        return NULL;
    }
    *writer = (struct async_writer){fd, limit, mode, .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .changed = PTHREAD_COND_INITIALIZER};
    return writer;
}

static void destroy_writer(struct async_writer *writer)
{
    pthread_mutex_destroy(&writer->lock);
    pthread_cond_destroy(&writer->changed);
    buffer_free(&writer->waiting);
    fd_close(&writer->fd);
    free(writer);
}

/* Called with the lock held. It releases the lock while it writes. */
static void write_waiting(struct async_writer *writer)
{
    AUTO_BUFFER struct buffer taken = writer->waiting;
    writer->waiting = (struct buffer){0};
    for (size_t at = 0, piece; at < taken.size && !writer->closing; at += piece) {
        piece = writer->mode == ASYNC_LINES ? fd_atomic_lines(taken.data + at, taken.size - at)
                                            : taken.size;
        pthread_mutex_unlock(&writer->lock);
        if (!fd_write_all(writer->fd, taken.data + at, piece))
            piece = taken.size - at; /* the reader has gone */
        if (writer->mode == ASYNC_BATCHES)
            nanosleep(&(struct timespec){.tv_nsec = BATCH_INTERVAL_NS}, NULL);
        pthread_mutex_lock(&writer->lock);
        writer->unwritten -= piece;
    }
}

static void *writer_thread(void *argument)
{
    struct async_writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    while (!writer->closing) {
        if (writer->waiting.size && !writer->held)
            write_waiting(writer);
        else
            pthread_cond_wait(&writer->changed, &writer->lock);
    }
    bool abandoned = writer->abandoned;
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
    if (!writer->started && !start_thread(writer))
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

void async_writer_hold(struct async_writer *writer, bool held)
{
    pthread_mutex_lock(&writer->lock);
    writer->held = held;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

static size_t unwritten(struct async_writer *writer)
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
    for (size_t left, before = 0; (left = unwritten(writer)); before = left) {
        uint64_t now = clock_ms();
        if (left != before)
            moved = now;
        if (now - moved > STALL_TIMEOUT_MS || now - began > DRAIN_TIMEOUT_MS)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = DRAIN_STEP_NS}, NULL);
    }
    return true;
}

void async_writer_free(struct async_writer *writer)
{
    if (!writer)
        return;
    pthread_t thread = writer->thread;
    pthread_mutex_lock(&writer->lock);
    bool abandoned = writer->abandoned = writer->unwritten > 0;
    writer->closing = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    if (abandoned) {
        pthread_detach(thread);
        return;
    }
    if (writer->started)
        pthread_join(thread, NULL);
    destroy_writer(writer);
}
