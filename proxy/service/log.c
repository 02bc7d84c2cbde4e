#include "proxy/service/log.h"

#include "base/text.h"
#include "policy/audit/record_text.h"
#include "proxy/service/worker.h"
#include <sys/stat.h>
#include <unistd.h>

/* The default for a service started as root, which can't reach root's state folder once it has
 * changed user. */
#define SYSTEM_FOLDER "/var/log/picket"

static void add_as_one_line(struct buffer *line, const char *label, const char *text)
{
    AUTO_BUFFER struct buffer flat = {0};
    buffer_add_text(&flat, text);
    for (size_t i = 0; i < flat.size; i++)
        if (flat.data[i] == '\n')
            flat.data[i] = ' ';
    text_add_line(line, label, buffer_text(&flat));
}

void log_format_failure(const struct error *error, struct buffer *line)
{
    add_as_one_line(line, WORKER_FAILED, error->text);
}

void log_format_message(const struct service_options *options, const char *text,
                        struct buffer *line)
{
    record_add_monitor_head(options->program, "proxy", time(NULL), line);
    add_as_one_line(line, "", text);
}

bool log_format_record(const struct service_options *options, const struct record *record,
                       struct buffer *line)
{
    if (!options->debug && !(options->monitor && record->verdict.outcome == VERDICT_DENY))
        return false;
    record_add_monitor_line(record, options->program, time(NULL), line);
    return true;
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
