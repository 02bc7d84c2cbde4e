/* Where a run's records and warnings go: the terminal, a log file, the audit log, the summary. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

#define REPORT_STATUS_DENIED 125

struct event_base;
struct run;
struct denial_counts;

struct report_options {
    const char *program; /* the name that picket was called by */
    const char *log_file;
    const char *const *command; /* its arguments; NULL if there is to be no summary */
    bool monitor, debug, quiet, strict, fail_on_denial;
    /* A model reads the summary. It can't change the policy, and its pipelines hide failures. */
    bool for_model;
    bool ask; /* about writes and commands; the policy says whether to ask about hosts */
    /* If set, the report neither audits nor asks, and appends its summary here, unprinted. */
    struct buffer *summary;
};

/* Borrows the loop and the ruleset. It adds a deny for the log file to the ruleset's path rules, so
 * call it before the run starts. */
struct report *report_open(struct event_base *base, const struct ruleset *ruleset,
                           const struct report_options *options, struct error *error);
const struct sink *report_sink(const struct report *report);
/* Lets questions be asked on the run's terminal. The run is used only while its loop runs. */
void report_attach(struct report *report, struct run *run);
/* Prints a NOTICE_EXPOSED. */
void report_print_exposed(const struct report_options *options, const struct record *notice);
/* What has been denied so far. */
const struct denial_counts *report_denials(const struct report *report);
/* Flushes the logs, prints the summary and frees the report. Returns the status to exit with,
 * which only `fail_on_denial` changes. */
int report_close(struct report *report, int status);
