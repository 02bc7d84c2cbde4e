/* A bounded queue of lines for a reader that may be slow, stuck or gone. The caller never waits: a
 * thread does the writing, so the descriptor may be a blocking one that other programs share. Lines
 * are written in order. The writer owns the descriptor.
 *
 * The first line starts the thread, which inherits the caller's Landlock domain and seccomp filter
 * as they are at that moment. A writer can't be used across fork. */
#pragma once

#include "base/buffer.h"

enum async_mode {
    ASYNC_LINES,   /* write at once, in pieces that another writer's output can't tear */
    ASYNC_BATCHES, /* write large batches, which wake the reader less; for a private channel */
};

/* At most `limit` bytes are queued. Closes the descriptor and returns NULL if memory runs out. */
struct async_writer *async_writer_new(int fd, size_t limit, enum async_mode mode);
/* Returns false if the line was dropped, because the queue is full or the thread can't start. */
bool async_writer_put(struct async_writer *writer, const struct buffer *line) MUST_USE;
/* The same, but ignores the limit. */
bool async_writer_force(struct async_writer *writer, const char *line) MUST_USE;
/* While the writer is held, lines are queued but not written. */
void async_writer_hold(struct async_writer *writer, bool held);
/* Waits for the queue to empty. Returns false if the reader takes nothing for a second, or after
 * ten seconds in all. Lines for a reader that has gone are discarded. */
bool async_writer_drain(struct async_writer *writer);
/* Drops the lines that are still queued. Accepts NULL. */
void async_writer_free(struct async_writer *writer);
