#include "cli/report/report.h"

#include "base/text.h"
#include "cli/ask/approval_queue.h"
#include "cli/cli.h"
#include "cli/history/history.h"
#include "cli/report/denial_counts.h"
#include "cli/report/monitor.h"
#include "cli/report/notices.h"
#include "cli/report/package_log.h"
#include "cli/report/summary.h"
#include "cli/report/suspects.h"
#include "policy/audit/audit_writer.h"
#include "policy/fs/fs_set.h"
#include "policy/query.h"
#include "policy/suggest.h"
#include <signal.h>

struct report {
    const struct ruleset *ruleset;
    struct report_options options;
    struct sink sink;
    struct monitor *monitor; /* NULL without -m, -d or a log file */
    struct prompt *prompt;   /* this and `approvals` are NULL unless the run asks */
    struct approval_queue *approvals;
    struct audit_writer audit_writer;
    struct denial_counts counts;
    struct notices notices;
    struct package_log packages;
    char recorded[PATH_MAX]; /* the run's folder in the history, or "" */
    bool started;
};

static void on_note(void *context, enum note_level level, const char *text)
{
    const struct report *report = context;
    if (level == NOTE_DEBUG) {
        monitor_note(report->monitor, NULL, text);
        return;
    }
    if (report->options.log_file)
        monitor_note(report->monitor, "warning", text);
    if (!report->options.quiet)
        cli_warn("%s", text);
}

static void warn_of_audit(const struct report *report, const struct error *error)
{
    sink_warn(&report->sink, "the audit log is incomplete: %s", error->text);
}

/* The user needs the address while the server runs, so this can't wait for the summary. */
void report_print_exposed(const struct report_options *options, const struct record *notice)
{
    AUTO_BUFFER struct buffer line = {0};
    text_add_printable(&line, options->program);
    buffer_printf(&line, ": port %u is at ", notice->port);
    text_add_line(&line, "", notice->subject);
    if (!line.failed && !options->quiet)
        cli_print_stderr(&line);
}

/* A refused socket has a rule and a grant, so it is counted and shown as a denial. */
static void on_notice(struct report *report, const struct record *notice)
{
    if (notice->notice == NOTICE_PACKAGE) {
        package_log_add(&report->packages, notice);
        return;
    }
    if (notice->notice == NOTICE_EXPOSED)
        report_print_exposed(&report->options, notice);
    if (notice->notice == NOTICE_RECORDED && report->options.command) {
        text_copy(report->recorded, sizeof report->recorded, notice->subject);
        history_name_run(report->recorded, report->options.command);
    }
    if (notice->notice != NOTICE_SOCKET) {
        notices_add(&report->notices, notice);
        return;
    }
    struct record denial = {.layer = LAYER_FS,
                            .verdict = query_socket_verdict(report->ruleset, notice->subject),
                            .subject = notice->subject,
                            .action = "connect",
                            .program = notice->program};
    if (*denial.subject != '/' || verdict_allows(&denial.verdict))
        return;
    if (report->options.monitor || report->options.debug)
        monitor_record(report->monitor, &denial);
    denial_counts_add(&report->counts, report->ruleset, &denial);
}

static void on_record(void *context, const struct record *record)
{
    struct report *report = context;
    struct error error;
    bool denied = record->verdict.outcome == VERDICT_DENY;
    if (record->notice) {
        on_notice(report, record);
        return;
    }
    if (report->options.debug || (denied && report->options.monitor))
        monitor_record(report->monitor, record);
    if (!audit_writer_record(&report->audit_writer, record, &error))
        warn_of_audit(report, &error);
    if (denied && !record->report_only)
        denial_counts_add(&report->counts, report->ruleset, record);
}

static void on_suggest(void *context, const struct record *record, struct buffer *out)
{
    const struct report *report = context;
    suggest_for_denial(report->ruleset, record, out);
}

static void *on_ask(void *context, const struct record *record, sink_answer *answer, void *argument)
{
    const struct report *report = context;
    if (record->verdict.kind == KIND_WRITE &&
        denial_weight_of(report->ruleset, record) == DENIAL_ROUTINE)
        return NULL;
    return report->approvals ? approval_queue_ask(report->approvals, record, answer, argument)
                             : NULL;
}

static bool on_has_user(void *context)
{
    const struct report *report = context;
    return report->prompt && prompt_has_user(report->prompt);
}

static void on_withdraw(void *context, void *question)
{
    const struct report *report = context;
    approval_queue_withdraw(report->approvals, question);
}

static void on_hold_output(void *context, bool held)
{
    const struct report *report = context;
    if (report->monitor && !report->options.log_file)
        monitor_hold(report->monitor, held);
}

/* No policy names the file of --fence-log-file, so the built-in protections don't know it. */
static bool protect_log(struct fs_rules *rules, const char *file, struct error *error)
{
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_ALWAYS, "protected", "log file");
    return !file || (fs_set_add_resolved(rules, &model, file, (struct fs_glob){0}, error) &&
                     fs_set_sort(rules, error));
}

static bool open_parts(struct report *report, struct event_base *base, struct error *error)
{
    const struct report_options *options = &report->options;
    if (options->monitor || options->debug || options->log_file) {
        report->monitor =
            monitor_open(&report->ruleset->context, options->program, options->log_file, error);
        if (!report->monitor ||
            !protect_log(report->ruleset->filesystem, monitor_file(report->monitor), error))
            return false;
    }
    if (!options->ask && !text_equal(report->ruleset->policy->network.default_action.text, "ask"))
        return true;
    report->prompt = prompt_new(base, report->ruleset, options->program, on_hold_output, report);
    if (report->prompt)
        report->approvals =
            approval_queue_new(base, report->ruleset, report->prompt, &report->sink);
    return report->approvals || fail_memory(error);
}

struct report *report_open(struct event_base *base, const struct ruleset *ruleset,
                           const struct report_options *options, struct error *error)
{
    struct report *report = allocate(sizeof *report, error);
    if (!report)
        return NULL;
    report->ruleset = ruleset;
    report->options = *options;
    audit_writer_init(&report->audit_writer, ruleset);
    report->sink =
        (struct sink){.record = on_record,
                      .note = on_note,
                      .ask = on_ask,
                      .withdraw = on_withdraw,
                      .has_user = on_has_user,
                      .asks = options->ask,
                      .suggest = on_suggest,
                      .context = report,
                      .strict = options->strict,
                      .debug = options->debug,
                      .wants_allowed = options->debug || report->audit_writer.wants_allowed,
                      .watch_writes = options->fail_on_denial,
                      .watch_reads = options->monitor || options->debug};
    report->audit_writer.on &= !options->summary;
    if (options->summary || open_parts(report, base, error))
        return report;
    report_close(report, 0);
    return NULL;
}

const struct sink *report_sink(const struct report *report)
{
    return &report->sink;
}

void report_attach(struct report *report, struct run *run)
{
    report->started = true;
    if (report->prompt)
        prompt_attach(report->prompt, run);
}

const struct denial_counts *report_denials(const struct report *report)
{
    return &report->counts;
}

/* A command that was interrupted or terminated gets no summary, since no denial caused its end. */
static bool is_failure(int status)
{
    return status && status != 128 + SIGINT && status != 128 + SIGTERM && status != 128 + SIGHUP &&
           status != 128 + SIGPIPE;
}

/* Returns the run's exit status. */
static int conclude(struct report *report, int status, struct buffer *out)
{
    const struct report_options *options = &report->options;
    struct denial_counts *counts = &report->counts;
    bool shown_already = (options->monitor || options->debug) && !options->log_file;
    if (is_failure(status)) {
        if (report->started && !options->quiet && !notices_has(&report->notices, NOTICE_NAMESPACE))
            suspects_add(counts, report->ruleset, options->command, status);
        summary_describe(counts, report->ruleset, options->program, out);
    } else if (!status && options->fail_on_denial && counts->heaviest > DENIAL_ROUTINE) {
        status = REPORT_STATUS_DENIED;
        summary_describe(counts, report->ruleset, options->program, out);
        text_add_printable(out, options->program);
        buffer_printf(out, ": the command succeeded, but --fail-on-denial makes the status %d\n",
                      status);
    } else if (!status && options->for_model && counts->heaviest > DENIAL_ROUTINE) {
        summary_describe(counts, report->ruleset, options->program, out);
    } else if (!status && !shown_already) {
        summary_describe_briefly(counts, report->ruleset, options->program, out);
    }
    if (options->for_model && out->size)
        buffer_add_text(out, "Only the user can change the policy. If the task needs what was "
                             "denied, ask them to allow it; don't work around it.\n");
    package_log_describe(&report->packages, report->ruleset, options->program, is_failure(status),
                         out);
    notices_describe(&report->notices, report->ruleset, options->program, is_failure(status), out);
    if (report->started)
        history_conclude_run(report->recorded, report->ruleset->policy, options->program, out);
    return status;
}

int report_close(struct report *report, int status)
{
    AUTO_BUFFER struct buffer summary = {0};
    struct error error;
    approval_queue_free(report->approvals);
    prompt_free(report->prompt);
    if (!audit_writer_close(&report->audit_writer, &error))
        warn_of_audit(report, &error);
    if (!package_log_save(&report->packages, report->ruleset, &error))
        sink_warn(&report->sink, "the list of packages is incomplete: %s", error.text);
    bool stderr_stuck = !monitor_close(report->monitor) && !report->options.log_file;
    if (report->options.command)
        status = conclude(report, status, &summary);
    if (summary.size && !summary.failed && !report->options.quiet && !stderr_stuck) {
        if (report->options.summary)
            buffer_add(report->options.summary, summary.data, summary.size);
        else
            cli_print_stderr(&summary);
    }
    denial_counts_free(&report->counts);
    notices_free(&report->notices);
    package_log_free(&report->packages);
    free(report);
    return status;
}
