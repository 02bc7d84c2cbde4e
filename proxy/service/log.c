#include "proxy/service/log.h"

#include "base/fd.h"
#include "base/text.h"
#include "policy/audit/record_text.h"
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Root's own state folder is out of reach of the user that the service becomes. */
#define SYSTEM_FOLDER "/var/log/picket"

enum {
    READER_PATIENCE_MS = 1000
};

static void print(const struct buffer *line)
{
    if (!fd_write_all(STDERR_FILENO, line->data, line->size))
        return; /* there is nowhere left to say so */
}

void log_message(const struct service_options *options, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer line = {0};
    va_list list;
    va_start(list, format);
    buffer_vprintf(&text, format, list);
    va_end(list);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '\n')
            text.data[i] = ' ';
    record_add_monitor_head(options->program, "proxy", time(NULL), &line);
    text_add_printable(&line, buffer_text(&text));
    buffer_add_char(&line, '\n');
    print(&line);
}

void log_monitor(const struct service_options *options, const struct record *record)
{
    AUTO_BUFFER struct buffer line = {0};
    if (!options->debug && !(options->monitor && record->verdict.outcome == VERDICT_DENY))
        return;
    record_add_monitor_line(record, options->program, time(NULL), &line);
    print(&line);
}

bool log_format(struct buffer *out, const struct policy_audit *audit, const char *session,
                const struct record *record)
{
    struct audit_stamp stamp = {.session = session};
    const char *level = audit->level.text;
    if (text_equal(level, "off") ||
        (text_equal(level, "denied") && record->verdict.outcome != VERDICT_DENY))
        return false;
    clock_gettime(CLOCK_REALTIME, &stamp.time);
    record_add_audit_line(record, &stamp, NULL, out);
    return true;
}

static bool uses_system_folder(const struct policy_audit *audit, const struct privdrop *account)
{
    return !audit->file.text && account->started_as_root && account->user != 0 &&
           !text_equal(audit->level.text, "off");
}

/* A failure shows, with its cause, when the log is first written. */
void log_prepare(const struct policy_audit *audit, const struct privdrop *account)
{
    if (uses_system_folder(audit, account) && mkdir(SYSTEM_FOLDER, 0700) == 0 &&
        lchown(SYSTEM_FOLDER, account->user, account->group) != 0)
        rmdir(SYSTEM_FOLDER);
}

bool log_open(struct service_log *log, const struct service_options *options,
              const struct policy *policy, const struct context *context,
              const struct privdrop *account, struct error *error)
{
    *log = (struct service_log){.options = options, .file.fd = -1};
    if (text_equal(policy->audit.level.text, "off"))
        return true;
    bool placed = audit_file_init(&log->file, policy, context, error);
    if (uses_system_folder(&policy->audit, account))
        return text_copy(log->file.path, PATH_MAX, SYSTEM_FOLDER "/audit.jsonl");
    if (!placed || !policy->audit.file.text || audit_file_open(&log->file, time(NULL), error))
        return placed;
    return fail_within(error, "the audit log must be in a folder that user %u may write to",
                       (unsigned)account->user);
}

/* As many whole lines as a pipe takes at once. */
static size_t piece_size(const char *lines, size_t size)
{
    size_t piece = size < PIPE_BUF ? size : PIPE_BUF;
    while (piece && lines[piece - 1] != '\n')
        piece--;
    return piece ? piece : size;
}

/* A reader that is merely slow is waited for: the workers hold their records meanwhile. */
size_t log_write(struct service_log *log, const char *lines, size_t size)
{
    struct audit_file *file = &log->file;
    struct error error;
    size_t lost = 0;
    for (size_t piece; size && file->path[0]; lines += piece, size -= piece) {
        piece = file->is_stream ? piece_size(lines, size) : size;
        if (file->is_stream && !log->failing)
            poll(&(struct pollfd){.fd = file->fd, .events = POLLOUT}, 1, READER_PATIENCE_MS);
        bool failed = !audit_file_write(file, time(NULL), lines, piece, &error);
        if (failed && !log->failing)
            log_message(log->options, "audit records are being lost: %s", error.text);
        log->failing = failed;
        for (size_t i = 0; failed && i < piece; i++)
            lost += lines[i] == '\n';
    }
    return lost;
}

void log_close(struct service_log *log)
{
    if (log->options)
        audit_file_close(&log->file);
}
