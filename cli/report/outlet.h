/* Lines on their way to a reader that may be slow, stuck or gone. The descriptor may be shared with
 * other programs, so it can't be made non-blocking; a thread, started by the first line, does the
 * waiting instead. The outlet owns the descriptor. */
#pragma once

#include "base/buffer.h"

/* Closes the descriptor and returns NULL if memory runs out. */
struct outlet *outlet_new(int fd);
/* Never waits. False if the line was dropped, because too many are waiting. */
bool outlet_put(struct outlet *outlet, const struct buffer *line) MUST_USE;
/* While held, lines only gather. */
void outlet_hold(struct outlet *outlet, bool held);
/* Waits for as long as the reader makes progress, within limits. False if lines are left. */
bool outlet_drain(struct outlet *outlet);
/* Drops what is left. Accepts NULL. */
void outlet_free(struct outlet *outlet);
