/* A bounded queue of lines for a reader that may be slow, stuck or gone. The caller never waits: a
 * thread does the writing, so the descriptor may be a blocking one that other programs share. Lines
 * are written in order. The writer owns the descriptor.
 *
 * The first line starts the thread, which inherits the caller's Landlock domain and seccomp filter
 * as they are at that moment. A process that forks suspends its writers first, and the child
 * forgets them. */
#pragma once

#include "base/buffer.h"

enum async_mode {
    ASYNC_LINES,   /* write at once, in pieces that another writer's output can't tear */
    ASYNC_BATCHES, /* write large batches, which wake the reader less; for a private channel */
};

/* At most `limit` bytes are queued. Closes the descriptor and returns NULL if memory runs out. */
struct async_writer *async_writer_new(int fd, size_t limit, enum async_mode mode);
/* The same, but the thread passes whole lines to `consume`, which may block. */
typedef void async_consumer(void *context, const char *lines, size_t size);
struct async_writer *async_writer_new_calling(async_consumer *consume, void *context, size_t limit);
/* Returns false if the line was dropped, because the queue is full or the thread can't start. */
bool async_writer_put(struct async_writer *writer, const struct buffer *line) MUST_USE;
/* The same, but ignores the limit. */
bool async_writer_force(struct async_writer *writer, const char *line) MUST_USE;
/* The same, for `size` bytes of whole lines. */
bool async_writer_put_lines(struct async_writer *writer, const char *lines, size_t size) MUST_USE;
/* Has the thread call `consume` soon, with no lines if none are queued. */
void async_writer_nudge(struct async_writer *writer);
/* How many bytes are queued or being written. */
size_t async_writer_backlog(struct async_writer *writer);
/* Ends the thread, so that the process can fork or change its privileges. Lines are queued until
 * async_writer_resume. A thread that is stuck in a write is left there after 200 ms. */
void async_writer_suspend(struct async_writer *writer);
void async_writer_resume(struct async_writer *writer);
/* In a forked child: frees its copy of a suspended writer. Accepts NULL. */
void async_writer_forget(struct async_writer *writer);
/* While the writer is held, lines are queued but not written. */
void async_writer_hold(struct async_writer *writer, bool held);
/* Waits for the queue to empty. Returns false if the reader takes nothing for a second, or after
 * ten seconds in all. Lines for a reader that has gone are discarded. */
bool async_writer_drain(struct async_writer *writer);
/* Drops the lines that are still queued. Returns false if the thread is left behind in a write, in
 * which case a consumer's context must stay valid. Accepts NULL. */
bool async_writer_free(struct async_writer *writer);
