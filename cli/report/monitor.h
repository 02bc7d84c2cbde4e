/* The lines of -m and -d. A decision is printed once; its repeats are counted, and given at the end
 * or when the table of those seen is full. It borrows the program's name. */
#pragma once

#include "policy/core/record.h"

/* `path` is NULL for standard error. */
struct monitor *monitor_open(const char *program, const char *path, struct error *error);
void monitor_record(struct monitor *monitor, const struct record *record);
void monitor_note(struct monitor *monitor, const char *topic, const char *text);
/* While held, lines wait. */
void monitor_hold(struct monitor *monitor, bool held);
/* False if the reader is stuck. Accepts NULL. */
bool monitor_close(struct monitor *monitor);
