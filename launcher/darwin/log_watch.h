/* Follows the system log, which is the only place where Seatbelt reports denials. It borrows what
 * it is given. */
#pragma once

#include "policy/core/record.h"
#include "policy/fs/fs_rules.h"
#include <sys/types.h>

struct event_base;

/* Returns once the stream is open, so that the command's first denial isn't missed. */
struct log_watch *log_watch_new(struct event_base *base, const char *tag,
                                const struct fs_rules *rules, const struct sink *sink,
                                struct error *error);
pid_t log_watch_process(const struct log_watch *watch);
/* Call once the sandbox has ended, to collect the reports that are still on their way. */
void log_watch_flush(struct log_watch *watch);
void log_watch_free(struct log_watch *watch);
