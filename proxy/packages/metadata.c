#include "proxy/packages/metadata.h"

#include "base/event.h"
#include "base/fd.h"
#include <pthread.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>
#include <zlib.h>

#define INFLATE_STEP ((size_t)256 << 10)
#define GZIP_WINDOW (MAX_WBITS + 16)

struct metadata_thread {
    struct event_base *base;
    struct event *finishing;
    int wake[2];
    pthread_t id;
    bool started;

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t changed;
    struct metadata_job *waiting, *last_waiting, *finished;
    bool ending;
};

static const char *inflate_body(struct metadata_job *job)
{
    struct buffer *out = &job->inflated;
    z_stream stream = {.next_in = (Bytef *)job->body.data, .avail_in = (uInt)job->body.size};
    int status = inflateInit2(&stream, GZIP_WINDOW);
    out->limit = METADATA_MAX_BYTES + 2 * INFLATE_STEP;
    while (status == Z_OK && out->size <= METADATA_MAX_BYTES && buffer_reserve(out, INFLATE_STEP)) {
        stream.next_out = (Bytef *)out->data + out->size;
        stream.avail_out = INFLATE_STEP;
        status = inflate(&stream, Z_NO_FLUSH);
        out->size += INFLATE_STEP - stream.avail_out;
        out->data[out->size] = '\0';
    }
    inflateEnd(&stream);
    if (out->size > METADATA_MAX_BYTES)
        return METADATA_TOO_LARGE;
    return status == Z_STREAM_END && !stream.avail_in ? NULL : "its compression is broken";
}

static void run_job(struct metadata_job *job)
{
    const struct ecosystem *ecosystem = job->package.ecosystem;
    const struct buffer *text = job->gzip ? &job->inflated : &job->body;
    if (job->rewriting) {
        struct buffer out = {.limit = 2 * METADATA_MAX_BYTES};
        if (buffer_reserve(&out, text->size))
            ecosystem->rewrite(buffer_text(text), text->size, &job->releases, &out);
        job->problem = out.failed ? "picket ran out of memory" : NULL;
        buffer_free(&job->inflated);
        buffer_free(&job->body);
        job->body = out;
        return;
    }
    if (!job->problem && job->gzip)
        job->problem = inflate_body(job);
    if (!job->problem)
        job->problem =
            ecosystem->scan(buffer_text(text), text->size, &job->package, &job->releases);
    if (job->problem)
        buffer_free(&job->inflated);
}

static void *serve_jobs(void *argument)
{
    struct metadata_thread *thread = argument;
    pthread_mutex_lock(&thread->lock);
    while (!thread->ending) {
        struct metadata_job *job = thread->waiting;
        if (!job) {
            pthread_cond_wait(&thread->changed, &thread->lock);
            continue;
        }
        thread->waiting = job->next;
        pthread_mutex_unlock(&thread->lock);
        run_job(job);
        pthread_mutex_lock(&thread->lock);
        job->next = thread->finished;
        thread->finished = job;
        /* The loop reads the byte before it takes the list, so the pipe never fills. */
        if (!job->next && !fd_write_all(thread->wake[1], "", 1))
            break;
    }
    pthread_mutex_unlock(&thread->lock);
    return NULL;
}

static void hand_back(struct metadata_job *jobs)
{
    for (struct metadata_job *job; (job = jobs);) {
        jobs = job->next;
        job->busy = false;
        if (job->abandoned)
            metadata_job_free(job);
        else
            job->done(job->argument);
    }
}

static void on_jobs_finished(evutil_socket_t fd, short what, void *argument)
{
    struct metadata_thread *thread = argument;
    char byte;
    (void)what;
    if (read(fd, &byte, 1) != 1)
        return;
    pthread_mutex_lock(&thread->lock);
    struct metadata_job *jobs = thread->finished;
    thread->finished = NULL;
    pthread_mutex_unlock(&thread->lock);
    hand_back(jobs);
}

struct metadata_thread *metadata_thread_new(struct event_base *base)
{
    struct metadata_thread *thread = malloc(sizeof *thread);
    if (thread)
        *thread = (struct metadata_thread){.base = base,
                                           .wake = {-1, -1},
                                           .lock = PTHREAD_MUTEX_INITIALIZER,
                                           .changed = PTHREAD_COND_INITIALIZER};
    return thread;
}

void metadata_thread_free(struct metadata_thread *thread)
{
    if (!thread)
        return;
    pthread_mutex_lock(&thread->lock);
    thread->ending = true;
    pthread_cond_signal(&thread->changed);
    pthread_mutex_unlock(&thread->lock);
    if (thread->started)
        pthread_join(thread->id, NULL);
    hand_back(thread->waiting);
    hand_back(thread->finished);
    event_release(&thread->finishing);
    fd_close(&thread->wake[0]);
    fd_close(&thread->wake[1]);
    free(thread);
}

/* Signals are for the loop's thread. */
static bool start_thread(struct metadata_thread *thread)
{
    sigset_t all, before;
    if (thread->wake[0] < 0 && !fd_pipe(thread->wake))
        return false;
    if (!thread->finishing)
        thread->finishing = event_new(thread->base, thread->wake[0], EV_READ | EV_PERSIST,
                                      on_jobs_finished, thread);
    if (!thread->finishing || event_add(thread->finishing, NULL) != 0)
        return false;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    thread->started = pthread_create(&thread->id, NULL, serve_jobs, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread->started;
}

/* A rewrite goes first, so that few inflated documents are in memory at once. */
static void queue_job(struct metadata_thread *thread, struct metadata_job *job)
{
    job->busy = true;
    pthread_mutex_lock(&thread->lock);
    struct metadata_job **link =
        job->rewriting || !thread->waiting ? &thread->waiting : &thread->last_waiting->next;
    job->next = *link;
    *link = job;
    if (!job->next)
        thread->last_waiting = job;
    pthread_cond_signal(&thread->changed);
    pthread_mutex_unlock(&thread->lock);
}

struct metadata_job *metadata_scan(struct metadata_thread *thread, const struct package *package,
                                   const struct http_response *response, struct buffer *body,
                                   void (*done)(void *argument), void *argument)
{
    const char *encoding = http_fields_get(&response->fields, "Content-Encoding");
    struct metadata_job *job = thread->started || start_thread(thread) ? malloc(sizeof *job) : NULL;
    if (!job)
        return NULL;
    *job = (struct metadata_job){*package, *body, encoding && strcasecmp(encoding, "gzip") == 0,
                                 .done = done, .argument = argument};
    if (encoding && !job->gzip && strcasecmp(encoding, "identity") != 0)
        job->problem = "it has an encoding that picket didn't ask for";
    *body = (struct buffer){.limit = body->limit};
    queue_job(thread, job);
    return job;
}

void metadata_rewrite(struct metadata_thread *thread, struct metadata_job *job)
{
    job->rewriting = true;
    queue_job(thread, job);
}

void metadata_job_free(struct metadata_job *job)
{
    if (!job)
        return;
    job->abandoned = true;
    if (job->busy)
        return;
    buffer_free(&job->body);
    buffer_free(&job->inflated);
    releases_free(&job->releases);
    free(job);
}
