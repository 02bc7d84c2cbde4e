/* Inflates, scans and rewrites registries' documents on a thread of its own, because one can have
 * tens of megabytes and the event loop serves every other connection. The thread starts with the
 * first job. It touches nothing but the job, and the caller leaves that alone until `done`. */
#pragma once

#include "policy/packages/ecosystem.h"
#include "proxy/wire/http_message.h"

struct event_base;
struct metadata_thread;

struct metadata_job {
    struct package package;
    struct buffer body; /* as the server sent it; after a rewrite, the new document */
    bool gzip;
    struct buffer inflated;
    struct releases releases;
    const char *problem; /* NULL, or why the document can't be used */
    /* Called from the event loop after each step. */
    void (*done)(void *argument);
    void *argument;

    bool busy, rewriting, abandoned;
    struct metadata_job *next;
};

struct metadata_thread *metadata_thread_new(struct event_base *base);
/* Every job must have been freed. */
void metadata_thread_free(struct metadata_thread *thread);

/* Takes the contents of `body`, and starts to scan them. Returns NULL if that can't be done. */
struct metadata_job *metadata_scan(struct metadata_thread *thread, const struct package *package,
                                   const struct http_response *response, struct buffer *body,
                                   void (*done)(void *argument), void *argument);
/* Starts to rewrite a scanned document without its hidden releases. */
void metadata_rewrite(struct metadata_thread *thread, struct metadata_job *job);
/* May be called at any time, and `done` then never is. `job` may be NULL. */
void metadata_job_free(struct metadata_job *job);
