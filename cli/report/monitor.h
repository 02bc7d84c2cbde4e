/* Prints the lines of -m and -d. Each distinct decision is printed once. Its repeats are counted,
 * and the counts are printed at the end or when the table of decisions is full. It borrows the
 * program's name. */
#pragma once

#include "policy/core/context.h"
#include "policy/core/record.h"

/* `path` is NULL for standard error. */
struct monitor *monitor_open(const struct context *context, const char *program, const char *path,
                             struct error *error);
/* The resolved path of the regular file that it writes to, or NULL. */
const char *monitor_file(const struct monitor *monitor);
void monitor_record(struct monitor *monitor, const struct record *record);
void monitor_note(struct monitor *monitor, const char *topic, const char *text);
/* While the monitor is held, lines are queued but not printed. */
void monitor_hold(struct monitor *monitor, bool held);
/* Flushes and frees the monitor. Returns false if the reader is stuck. Accepts NULL. */
bool monitor_close(struct monitor *monitor);
