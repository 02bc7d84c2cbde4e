/* Lines on their way to a reader that may be slow, stuck or gone. The descriptor may be shared with
 * other programs, so it can't be made non-blocking; a thread, started by the first line, does the
 * waiting instead. The writer owns the descriptor. */
#pragma once

#include "base/buffer.h"

/* Closes the descriptor and returns NULL if memory runs out. */
struct async_writer *async_writer_new(int fd);
/* Never waits. False if the line was dropped, because too many are waiting. */
bool async_writer_put(struct async_writer *writer, const struct buffer *line) MUST_USE;
/* While held, lines only gather. */
void async_writer_hold(struct async_writer *writer, bool held);
/* Waits for as long as the reader makes progress, within limits. False if lines are left. */
bool async_writer_drain(struct async_writer *writer);
/* Drops what is left. Accepts NULL. */
void async_writer_free(struct async_writer *writer);
