#include "cli/report/outlet.h"

#include "base/clock.h"
#include "base/fd.h"
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#define MOST_WAITING_BYTES ((size_t)1 << 20)
#define PATIENCE_MS 1000
#define LONGEST_DRAIN_MS 10000
#define DRAIN_STEP_NS 500000

struct outlet {
    int fd;
    pthread_t thread;
    bool started;
    pthread_mutex_t lock; /* over all that follows */
    pthread_cond_t changed;
    struct buffer waiting;
    size_t unwritten; /* bytes that wait, or that the thread has taken */
    bool held, closing;
    bool abandoned; /* the thread is stuck in a write, and frees the outlet if that ever ends */
};

struct outlet *outlet_new(int fd)
{
    struct outlet *outlet = malloc(sizeof *outlet);
    if (!outlet) {
        close(fd);
        return NULL;
    }
    *outlet = (struct outlet){
        .fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return outlet;
}

static void release(struct outlet *outlet)
{
    pthread_mutex_destroy(&outlet->lock);
    pthread_cond_destroy(&outlet->changed);
    buffer_free(&outlet->waiting);
    fd_close(&outlet->fd);
    free(outlet);
}

/* Whole lines, few enough that a pipe keeps another writer's output from tearing them. */
static size_t next_piece(const char *bytes, size_t size)
{
    size_t piece = size < PIPE_BUF ? size : PIPE_BUF;
    while (piece && bytes[piece - 1] != '\n')
        piece--;
    return piece ? piece : size;
}

/* Called with the lock, which it gives up while it writes. */
static void write_waiting(struct outlet *outlet)
{
    AUTO_BUFFER struct buffer taken = outlet->waiting;
    outlet->waiting = (struct buffer){0};
    for (size_t at = 0, piece; at < taken.size && !outlet->closing; at += piece) {
        piece = next_piece(taken.data + at, taken.size - at);
        pthread_mutex_unlock(&outlet->lock);
        if (!fd_write_all(outlet->fd, taken.data + at, piece))
            piece = taken.size - at; /* the reader has gone */
        pthread_mutex_lock(&outlet->lock);
        outlet->unwritten -= piece;
    }
}

static void *serve(void *argument)
{
    struct outlet *outlet = argument;
    pthread_mutex_lock(&outlet->lock);
    while (!outlet->closing) {
        if (outlet->waiting.size && !outlet->held)
            write_waiting(outlet);
        else
            pthread_cond_wait(&outlet->changed, &outlet->lock);
    }
    bool abandoned = outlet->abandoned;
    pthread_mutex_unlock(&outlet->lock);
    if (abandoned)
        release(outlet);
    return NULL;
}

/* Signals are the loop's business, and a SIGPIPE must end nothing. */
static bool start(struct outlet *outlet)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    outlet->started = pthread_create(&outlet->thread, NULL, serve, outlet) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return outlet->started;
}

bool outlet_put(struct outlet *outlet, const struct buffer *line)
{
    if (line->failed || !(outlet->started || start(outlet)))
        return false;
    pthread_mutex_lock(&outlet->lock);
    size_t before = outlet->waiting.size;
    if (outlet->unwritten + line->size <= MOST_WAITING_BYTES)
        buffer_add(&outlet->waiting, line->data, line->size);
    size_t added = outlet->waiting.size - before;
    outlet->unwritten += added;
    pthread_cond_signal(&outlet->changed);
    pthread_mutex_unlock(&outlet->lock);
    return added == line->size;
}

void outlet_hold(struct outlet *outlet, bool held)
{
    pthread_mutex_lock(&outlet->lock);
    outlet->held = held;
    pthread_cond_signal(&outlet->changed);
    pthread_mutex_unlock(&outlet->lock);
}

static size_t unwritten(struct outlet *outlet)
{
    pthread_mutex_lock(&outlet->lock);
    size_t size = outlet->unwritten;
    pthread_mutex_unlock(&outlet->lock);
    return size;
}

bool outlet_drain(struct outlet *outlet)
{
    uint64_t began = clock_ms(), moved = began;
    outlet_hold(outlet, false);
    for (size_t left, before = 0; (left = unwritten(outlet)); before = left) {
        uint64_t now = clock_ms();
        if (left != before)
            moved = now;
        if (now - moved > PATIENCE_MS || now - began > LONGEST_DRAIN_MS)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = DRAIN_STEP_NS}, NULL);
    }
    return true;
}

void outlet_free(struct outlet *outlet)
{
    if (!outlet)
        return;
    pthread_t thread = outlet->thread;
    pthread_mutex_lock(&outlet->lock);
    bool abandoned = outlet->abandoned = outlet->unwritten > 0;
    outlet->closing = true;
    pthread_cond_signal(&outlet->changed);
    pthread_mutex_unlock(&outlet->lock);
    if (abandoned) {
        pthread_detach(thread);
        return;
    }
    if (outlet->started)
        pthread_join(thread, NULL);
    release(outlet);
}
