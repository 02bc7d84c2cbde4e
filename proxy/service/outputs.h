/* The master's two outputs: standard error and the audit log. Each has a bounded queue and a thread
 * that writes it, so a stalled reader or disk never blocks the master. Workers send it their lines,
 * and write to neither themselves. What doesn't fit is dropped and counted in the stats, and each
 * output later says how much it lacks.
 *
 * Only the master's main thread calls these functions. The options and the stats are borrowed. */
#pragma once

#include "policy/audit/audit_writer.h"
#include "proxy/service/service.h"
#include "proxy/service/stats.h"

/* The outputs start suspended, so that no thread keeps the privileges that the master drops. */
struct outputs *outputs_new(const struct service_options *options, struct stats *stats,
                            struct error *error);
/* Says how many records remain unwritten, and waits briefly for standard error. Accepts NULL. */
void outputs_free(struct outputs *outputs);

/* Suspend the outputs before a fork. The parent then resumes them, and the child forgets them. */
void outputs_suspend(struct outputs *outputs);
void outputs_resume(struct outputs *outputs);
void outputs_forget(struct outputs *outputs);

/* The master's own messages. They have room in the queue even when the workers' lines have none. */
void outputs_print(struct outputs *outputs, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same, worded as a run's warning. */
void outputs_warn(struct outputs *outputs, const char *text);
/* Queues a worker's line for standard error. */
void outputs_add_line(struct outputs *outputs, const char *line, size_t size);

/* Takes ownership of `log`, which is from malloc. Records that are not yet written go there. A log
 * whose level is "off" replaces none, since workers from before a reload may still send records. */
void outputs_set_audit_log(struct outputs *outputs, struct audit_writer *log);
/* Queues `count` whole records. */
void outputs_add_records(struct outputs *outputs, const char *lines, size_t size, uint64_t count);
/* How many records are still to be written, including one that would tell of a loss. */
uint64_t outputs_audit_backlog(const struct outputs *outputs);

/* Call this several times a second. It brings the stats up to date, and has each output say what it
 * has lost. */
void outputs_report_losses(struct outputs *outputs);
