#include "cli/named/summaries.h"

#include "cli/report/report.h"

struct command_report {
    struct report *report;
    struct buffer summary;
};

static void *summaries_open(const struct ruleset *ruleset, const char *const *arguments,
                            const struct summary_wishes *wishes, struct error *error)
{
    struct command_report *command = allocate(sizeof *command, error);
    if (!command)
        return NULL;
    struct report_options options = {.program = wishes->program,
                                     .command = arguments,
                                     .quiet = wishes->quiet,
                                     .fail_on_denial = wishes->fail_on_denial,
                                     .for_model = wishes->for_model,
                                     .summary = &command->summary};
    command->report = report_open(NULL, ruleset, &options, error);
    if (command->report)
        return command;
    free(command);
    return NULL;
}

static void summaries_record(void *argument, const struct record *record)
{
    const struct command_report *command = argument;
    sink_record(report_sink(command->report), record);
}

static int summaries_close(void *argument, bool started, int status, struct buffer *summary)
{
    struct command_report *command = argument;
    if (started)
        report_attach(command->report, NULL);
    status = report_close(command->report, status);
    buffer_add(summary, command->summary.data, command->summary.size);
    buffer_free(&command->summary);
    free(command);
    return status;
}

const struct summary_maker summaries_by_report = {summaries_open, summaries_record,
                                                  summaries_close};
