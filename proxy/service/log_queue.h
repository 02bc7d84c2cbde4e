/* A worker's lines on their way to the master. They go in batches, and never make the worker wait:
 * past a limit they are refused instead. It borrows the loop and the channel. */
#pragma once

#include "base/compiler.h"
#include <stdbool.h>
#include <stddef.h>

struct event_base;

struct log_queue *log_queue_new(struct event_base *base, int channel);
/* Waits until all has been sent, or the master has gone. */
void log_queue_free(struct log_queue *log_queue);
bool log_queue_add(struct log_queue *log_queue, const char *line, size_t size) MUST_USE;
/* A line that the master is waiting for. It is sent at once, whatever the limit. */
void log_queue_send_now(struct log_queue *log_queue, const char *line);
