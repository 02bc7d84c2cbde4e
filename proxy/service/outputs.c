#include "proxy/service/outputs.h"

#include "base/async_writer.h"
#include "base/text.h"
#include "proxy/service/log.h"
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define AUDIT_QUEUE_BYTES ((size_t)64 << 20)
#define WORKER_LINES_BYTES ((size_t)1 << 20)
#define STDERR_QUEUE_BYTES (2 * WORKER_LINES_BYTES)

struct outputs {
    const struct service_options *options;
    struct stats *stats;
    struct async_writer *to_stderr, *to_audit;
    uint64_t messages_reported; /* of stats->lost_messages */
    uint64_t records_queued;
    bool overflowing; /* it has been said that the audit queue is full */

    /* The main thread passes these to the audit thread. */
    _Atomic(struct audit_writer *) next_log;
    counter records_lost; /* a copy of the count in the stats */

    /* The audit thread passes these to the main thread. */
    counter records_done, records_failed;
    counter loss_tried;       /* the value of `records_lost` that it last tried to record */
    counter loss_recorded;    /* and the last that it did record */
    _Atomic bool has_failure; /* while this is set, `failure` belongs to the main thread */
    struct error failure;

    struct audit_writer *log; /* the audit thread's own */
};

static void free_log(struct audit_writer *log)
{
    if (log)
        audit_file_close(&log->file);
    free(log);
}

/* On the audit thread. Returns how many of the lines could not be written. */
static uint64_t write_lines(struct outputs *outputs, const char *lines, size_t size)
{
    struct error error;
    uint64_t lost = 0;
    if (!audit_writer_write(outputs->log, time(NULL), lines, size, &lost, &error) &&
        !outputs->has_failure) {
        outputs->failure = error;
        outputs->has_failure = true;
    }
    return lost;
}

/* On the audit thread. */
static void record_loss(struct outputs *outputs)
{
    AUTO_BUFFER struct buffer line = {0};
    struct audit_stamp stamp = {.session = outputs->log->session};
    uint64_t lost = outputs->records_lost;
    if (lost == outputs->loss_recorded)
        return;
    clock_gettime(CLOCK_REALTIME, &stamp.time);
    record_add_audit_gap(&stamp, lost - outputs->loss_recorded, &line);
    if (!line.failed && !write_lines(outputs, line.data, line.size))
        outputs->loss_recorded = lost;
    outputs->loss_tried = lost;
}

/* On the audit thread. */
static void write_records(void *context, const char *lines, size_t size)
{
    struct outputs *outputs = context;
    struct audit_writer *next = atomic_exchange(&outputs->next_log, NULL);
    if (next) {
        struct audit_writer *old = outputs->log;
        outputs->log = next;
        free_log(old);
    }
    uint64_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += lines[i] == '\n';
    if (outputs->log) {
        record_loss(outputs);
        outputs->records_failed += write_lines(outputs, lines, size);
    } else {
        outputs->loss_tried = outputs->loss_recorded = outputs->records_lost;
    }
    outputs->records_done += count;
}

struct outputs *outputs_new(const struct service_options *options, struct stats *stats,
                            struct error *error)
{
    struct outputs *outputs = allocate(sizeof *outputs, error);
    if (!outputs)
        return NULL;
    outputs->options = options;
    outputs->stats = stats;
    /* If standard error is closed, the copy is -1, and the lines are discarded. */
    int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    outputs->to_stderr = async_writer_new(copy, STDERR_QUEUE_BYTES, ASYNC_LINES);
    outputs->to_audit = async_writer_new_calling(write_records, outputs, AUDIT_QUEUE_BYTES);
    if (!outputs->to_stderr || !outputs->to_audit) {
        outputs_forget(outputs);
        error_set(error, "out of memory");
        return NULL;
    }
    outputs_suspend(outputs);
    return outputs;
}

void outputs_suspend(struct outputs *outputs)
{
    async_writer_suspend(outputs->to_stderr);
    async_writer_suspend(outputs->to_audit);
}

void outputs_resume(struct outputs *outputs)
{
    async_writer_resume(outputs->to_stderr);
    async_writer_resume(outputs->to_audit);
}

void outputs_forget(struct outputs *outputs)
{
    async_writer_forget(outputs->to_stderr);
    async_writer_forget(outputs->to_audit);
    free_log(outputs->next_log);
    free_log(outputs->log);
    free(outputs);
}

static void put_own_line(struct outputs *outputs, const struct buffer *line)
{
    if (!async_writer_put(outputs->to_stderr, line))
        outputs->stats->lost_messages++;
}

void outputs_print(struct outputs *outputs, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer line = {0};
    va_list list;
    va_start(list, format);
    buffer_vprintf(&text, format, list);
    va_end(list);
    log_format_message(outputs->options, buffer_text(&text), &line);
    put_own_line(outputs, &line);
}

void outputs_warn(struct outputs *outputs, const char *text)
{
    AUTO_BUFFER struct buffer line = {0};
    text_add_line(&line, "Warning: ", text);
    put_own_line(outputs, &line);
}

void outputs_add_line(struct outputs *outputs, const char *line, size_t size)
{
    if (async_writer_backlog(outputs->to_stderr) + size > WORKER_LINES_BYTES ||
        !async_writer_put_lines(outputs->to_stderr, line, size))
        outputs->stats->lost_messages++;
}

void outputs_set_audit_log(struct outputs *outputs, struct audit_writer *log)
{
    log->file.waits = true;
    free_log(log->on ? atomic_exchange(&outputs->next_log, log) : log);
}

void outputs_add_records(struct outputs *outputs, const char *lines, size_t size, uint64_t count)
{
    if (async_writer_put_lines(outputs->to_audit, lines, size)) {
        outputs->records_queued += count;
        return;
    }
    outputs->stats->lost_records += count;
    if (!outputs->overflowing)
        outputs_print(outputs,
                      "audit records are being lost: the log's reader or disk is %zu MiB behind",
                      async_writer_backlog(outputs->to_audit) >> 20);
    outputs->overflowing = true;
}

uint64_t outputs_audit_backlog(const struct outputs *outputs)
{
    return outputs->records_queued - outputs->records_done +
           (outputs->loss_tried != outputs->records_lost);
}

static void report_lost_records(struct outputs *outputs)
{
    uint64_t failed = atomic_exchange(&outputs->records_failed, 0);
    if (outputs->has_failure) {
        outputs_print(outputs, "audit records are being lost: %s", outputs->failure.text);
        outputs->has_failure = false;
    }
    outputs->records_lost = outputs->stats->lost_records += failed;
    if (outputs->records_done == outputs->records_queued)
        outputs->overflowing = false;
}

static void report_lost_messages(struct outputs *outputs)
{
    uint64_t lost = outputs->stats->lost_messages;
    if (lost == outputs->messages_reported)
        return;
    outputs_print(outputs, "%" PRIu64 " lines were dropped: the reader is too slow",
                  lost - outputs->messages_reported);
    outputs->messages_reported = lost;
}

void outputs_report_losses(struct outputs *outputs)
{
    report_lost_records(outputs);
    if (outputs->records_lost != outputs->loss_recorded)
        async_writer_nudge(outputs->to_audit);
    if (async_writer_backlog(outputs->to_stderr) < WORKER_LINES_BYTES / 2)
        report_lost_messages(outputs);
}

void outputs_free(struct outputs *outputs)
{
    if (!outputs)
        return;
    async_writer_suspend(outputs->to_audit);
    bool audit_ended = async_writer_free(outputs->to_audit);
    report_lost_records(outputs);
    uint64_t untold = outputs->records_queued - outputs->records_done + outputs->records_lost -
                      outputs->loss_recorded;
    if (untold)
        outputs_print(outputs,
                      "up to %" PRIu64 " audit records were lost, which the log could not be told",
                      untold);
    report_lost_messages(outputs);
    async_writer_resume(outputs->to_stderr);
    async_writer_drain(outputs->to_stderr);
    async_writer_free(outputs->to_stderr);
    outputs->to_stderr = outputs->to_audit = NULL;
    if (audit_ended) /* otherwise its thread still uses the rest, until the process exits */
        outputs_forget(outputs);
}
