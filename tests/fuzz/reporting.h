/* Does with a record from another process all that picket's command line does: the monitor, the
 * audit log, a question and the summary. Whatever the record holds, what reaches the terminal has
 * no control character, and a line of a log is one line. */
#pragma once

#include "cli/ask/question.h"
#include "cli/report/notices.h"
#include "cli/report/summary.h"
#include "policy/audit/record_text.h"
#include "policy/suggest.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

static const struct ruleset *empty_ruleset(void)
{
    static const char *const environment[] = {"HOME=/none", NULL};
    static struct ruleset *ruleset;
    struct context context;
    struct error error;
    if (ruleset)
        return ruleset;
    require(context_init(&context, "/usr", environment, &error));
    ruleset = ruleset_load(&(struct policy_request){.search_from = ""}, &context, &error);
    require(ruleset != NULL);
    return ruleset;
}

/* Empties the buffer, and returns how many lines it had. */
static size_t take_printable_lines(struct buffer *text)
{
    size_t lines = 0;
    for (size_t i = 0; i < text->size; i++) {
        unsigned char byte = (unsigned char)text->data[i];
        lines += byte == '\n';
        require(byte == '\n' || byte >= ' ');
    }
    buffer_truncate(text, 0);
    return lines;
}

static void show_question(const struct record *record)
{
    AUTO_BUFFER struct buffer text = {0};
    struct question question;
    if (question_of_record(&question, empty_ruleset(), record))
        question_describe(&question, &text);
    take_printable_lines(&text);
}

static void report_notice(const struct record *record)
{
    AUTO_BUFFER struct buffer text = {0};
    struct notices notices = {0};
    notices_add(&notices, record);
    notices_describe(&notices, empty_ruleset(), "picket", true, &text);
    take_printable_lines(&text);
    notices_free(&notices);
}

static void report_decision(const struct record *record)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer suggestion = {0};
    struct denial_counts counts = {0};
    record_add_monitor_line(record, "picket", 0, &text);
    require(take_printable_lines(&text) == 1);
    suggest_for_denial(empty_ruleset(), record, &suggestion);
    record_add_audit_line(record, &(struct audit_stamp){.session = "0"}, buffer_text(&suggestion),
                          &text);
    require(take_printable_lines(&text) == 1);
    if (record->verdict.outcome == VERDICT_DENY)
        denial_counts_add(&counts, empty_ruleset(), record);
    summary_describe(&counts, empty_ruleset(), "picket", &text);
    summary_describe_briefly(&counts, empty_ruleset(), "picket", &text);
    take_printable_lines(&text);
    denial_counts_free(&counts);
}

static void report_record(const struct record *record)
{
    if (record->notice)
        report_notice(record);
    else
        report_decision(record);
}
