#include "proxy/service/log.h"

#include "base/fd.h"
#include "base/text.h"
#include "policy/audit/record_text.h"
#include <sys/stat.h>
#include <unistd.h>

/* The default for a service started as root, which can't reach root's state folder once it has
 * changed user. */
#define SYSTEM_FOLDER "/var/log/picket"

static void write_stderr(const struct buffer *line)
{
    if (!fd_write_all(STDERR_FILENO, line->data, line->size))
        return; /* there is nowhere to report this failure */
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
    text_add_line(&line, "", buffer_text(&text));
    write_stderr(&line);
}

void log_monitor(const struct service_options *options, const struct record *record)
{
    AUTO_BUFFER struct buffer line = {0};
    if (!options->debug && !(options->monitor && record->verdict.outcome == VERDICT_DENY))
        return;
    record_add_monitor_line(record, options->program, time(NULL), &line);
    write_stderr(&line);
}

static bool uses_system_folder(const struct policy_audit *audit, const struct privdrop *privdrop)
{
    return !audit->file.text && privdrop->started_as_root && privdrop->user != 0 &&
           !text_equal(audit->level.text, "off");
}

/* Errors are ignored here, because the first write to the log reports the cause. */
void log_prepare(const struct policy_audit *audit, const struct privdrop *privdrop)
{
    if (uses_system_folder(audit, privdrop) && mkdir(SYSTEM_FOLDER, 0700) == 0 &&
        lchown(SYSTEM_FOLDER, privdrop->user, privdrop->group) != 0)
        rmdir(SYSTEM_FOLDER);
}

bool log_open(struct audit_writer *log, const struct policy *policy, const struct context *context,
              const struct privdrop *privdrop, struct error *error)
{
    if (!log->on)
        return true;
    bool located = audit_file_init(&log->file, policy, context, error);
    if (uses_system_folder(&policy->audit, privdrop))
        return text_copy(log->file.path, PATH_MAX, SYSTEM_FOLDER "/audit.jsonl");
    if (!located || !policy->audit.file.text || audit_file_open(&log->file, time(NULL), error))
        return located;
    return fail_within(error, "the audit log must be in a folder that user %u may write to",
                       (unsigned)privdrop->user);
}
