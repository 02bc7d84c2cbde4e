#include "cli/report/report.h"

#include "base/text.h"
#include "cli/ask/approval_queue.h"
#include "cli/cli.h"
#include "cli/report/denial_counts.h"
#include "cli/report/monitor.h"
#include "policy/audit/audit_writer.h"
#include "policy/fs/fs_set.h"
#include "policy/load/discover.h"
#include "policy/suggest.h"
#include <inttypes.h>
#include <signal.h>

struct report {
    const struct ruleset *ruleset;
    struct report_options options;
    struct sink sink;
    struct monitor *monitor; /* NULL without -m, -d or a log file */
    struct prompt *prompt;   /* this and `approvals` are NULL unless the policy asks */
    struct approval_queue *approvals;
    struct audit_writer audit_writer;
    struct denial_counts counts;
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

static void on_record(void *context, const struct record *record)
{
    struct report *report = context;
    struct error error;
    bool denied = record->verdict.outcome == VERDICT_DENY;
    if (record->notice)
        return;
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
    return report->approvals ? approval_queue_ask(report->approvals, record, answer, argument)
                             : NULL;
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
    if (!text_equal(report->ruleset->policy->network.default_action.text, "ask"))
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
                      .suggest = on_suggest,
                      .context = report,
                      .strict = options->strict,
                      .debug = options->debug,
                      .wants_allowed = options->debug || report->audit_writer.wants_allowed,
                      .watch_reads = options->monitor || options->debug};
    if (open_parts(report, base, error))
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

/* The summary after a failed run: what was denied, by which rule, and the command that allows
 * it. */

#define MAX_SHOWN 6

struct summary {
    const struct ruleset *ruleset;
    const struct denial *shown[MAX_SHOWN];
    size_t count;
    struct buffer *out;
};

static bool outranks(const struct denial *a, const struct denial *b)
{
    return a->relevance != b->relevance ? a->relevance > b->relevance : a->latest > b->latest;
}

/* Noise is shown only when there is nothing else. */
static void choose_denials(struct summary *summary, const struct denial_counts *counts)
{
    const struct denial *end = counts->items + counts->count;
    for (const struct denial *denial = counts->items; denial < end; denial++) {
        size_t ahead = 0;
        bool hidden = false;
        for (const struct denial *other = counts->items; other < end; other++) {
            ahead += outranks(other, denial);
            hidden |= denial->relevance == DENIAL_NOISE && other->relevance != DENIAL_NOISE;
        }
        if (!hidden && ahead < MAX_SHOWN && summary->count < MAX_SHOWN)
            summary->shown[summary->count++] = denial;
    }
}

static void list_denials(const struct summary *summary)
{
    static const char *const verbs[] = {
        [KIND_URL] = "reach", [KIND_READ] = "read", [KIND_WRITE] = "write", [KIND_COMMAND] = "run"};
    for (size_t i = 0; i < summary->count; i++) {
        const struct denial *denial = summary->shown[i];
        buffer_printf(summary->out, "  %-5s %s (%s)", verbs[denial->kind], denial->subject,
                      denial->rule);
        if (denial->count > 1)
            buffer_printf(summary->out, ", and %" PRIu64 " more like it", denial->count - 1);
        buffer_add_char(summary->out, '\n');
        if (!denial->value[0] && denial->advice[0] && denial->relevance != DENIAL_NOISE)
            buffer_printf(summary->out, "        %s\n", denial->advice);
    }
}

static void name_writable(const struct summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        if (summary->shown[i]->kind == KIND_WRITE && summary->shown[i]->relevance != DENIAL_NOISE) {
            suggest_describe_writable(summary->ruleset, summary->out);
            buffer_add_char(summary->out, '\n');
            return;
        }
    }
}

static bool list_commands(const struct summary *summary, enum denial_relevance relevance,
                          const char *heading)
{
    bool any = false;
    for (size_t i = 0; i < summary->count; i++) {
        AUTO_BUFFER struct buffer command = {0};
        const struct denial *denial = summary->shown[i];
        if (denial->relevance != relevance || !denial->value[0])
            continue;
        suggest_command(summary->ruleset, denial->grant, denial->value, &command);
        buffer_printf(summary->out, "%s  ", any ? "" : heading);
        text_add_line(summary->out, "", buffer_text(&command));
        any = true;
    }
    return any;
}

/* `picket allow` stores its grant in the project's policy, which a run with -t doesn't read. */
static void explain_template(const struct ruleset *ruleset, struct buffer *out)
{
    char path[PATH_MAX];
    const struct policy_source *source = suggest_source(ruleset);
    if (!source || source->kind != SOURCE_TEMPLATE || !suggest_can_store(ruleset))
        return;
    if (!discover_project(ruleset->context.cwd, path)) {
        buffer_printf(out, "Then run it without `-t %s`: the new policy file extends that.\n",
                      source->name);
        return;
    }
    AUTO_BUFFER struct buffer word = {0};
    text_add_shell(&word, path);
    buffer_add_text(out, "Then add `-s ");
    text_add_printable(out, buffer_text(&word));
    buffer_printf(out, "`: `-t %s` alone skips that file.\n", source->name);
}

/* Adds whole, printable lines; none if nothing was denied. */
static void summary_describe(const struct denial_counts *counts, const struct ruleset *ruleset,
                             const char *program, struct buffer *out)
{
    struct summary summary = {.ruleset = ruleset, .out = out};
    choose_denials(&summary, counts);
    if (!summary.count)
        return;
    text_add_printable(out, program);
    buffer_add_text(out, summary.shown[0]->relevance == DENIAL_NOISE
                             ? ": probably not the cause, but the sandbox didn't let the command\n"
                             : ": the sandbox didn't let the command\n");
    list_denials(&summary);
    if (counts->count + counts->evicted > summary.count)
        buffer_printf(out, "  and %" PRIu64 " more; -m shows all\n",
                      counts->count + counts->evicted - summary.count);
    name_writable(&summary);
    bool any = list_commands(&summary, DENIAL_UNLISTED, "To allow what you expected of it:\n");
    any |= list_commands(&summary, DENIAL_DELIBERATE,
                         "To make an exception to a rule, if you trust the command with it:\n");
    if (any)
        explain_template(ruleset, out);
    if (any && !suggest_source(ruleset) && suggest_can_store(ruleset))
        buffer_add_text(out, "Or start from a policy for this project's tools: "
                             "picket config init --project\n");
}

void report_close(struct report *report, int status)
{
    AUTO_BUFFER struct buffer summary = {0};
    struct error error;
    approval_queue_free(report->approvals);
    prompt_free(report->prompt);
    if (!audit_writer_close(&report->audit_writer, &error))
        warn_of_audit(report, &error);
    bool stderr_stuck = !monitor_close(report->monitor) && !report->options.log_file;
    if (is_failure(status) && !report->options.quiet && !stderr_stuck)
        summary_describe(&report->counts, report->ruleset, report->options.program, &summary);
    if (!summary.failed)
        cli_print_stderr(&summary);
    denial_counts_free(&report->counts);
    free(report);
}
