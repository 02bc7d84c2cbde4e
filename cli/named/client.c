#include "cli/named/client.h"

#include "base/text.h"
#include "cli/grant_flags.h"
#include "cli/live/policy_change.h"
#include "cli/named/policy_flags.h"
#include "cli/report/monitor.h"
#include "launcher/descriptors.h"
#include "launcher/named/join.h"
#include "launcher/named/manage.h"
#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <signal.h>

/* Another picket may be starting or stopping the same sandbox at that moment. */
#define MOST_STARTS 8
#define RETRY_PAUSE_MS 10

struct named_client {
    const struct client_options *options;
    const struct report_options *report;
    struct context context;
    struct sandbox_name name;
    struct strvec flags, arguments;
    struct descriptors passed;
    struct monitor *monitor; /* NULL without -m or -d, or if the sandbox writes their log */
    struct sink sink;
    struct event_base *base;
    struct join *join;
};

static void on_record(void *context, const struct record *record)
{
    const struct named_client *client = context;
    if (record->notice == NOTICE_EXPOSED)
        report_print_exposed(client->report, record);
    else if (client->monitor)
        monitor_record(client->monitor, record);
}

static void on_note(void *context, enum note_level level, const char *text)
{
    const struct named_client *client = context;
    if (level == NOTE_DEBUG)
        monitor_note(client->monitor, NULL, text);
    else if (!client->report->quiet)
        cli_warn("%s", text);
}

static bool prepare_client(struct named_client *client, struct error *error)
{
    const struct client_options *options = client->options;
    return descriptors_find(&client->passed, NULL, error) &&
           grant_flags_context(options->workspace, &client->context, error) &&
           sandbox_name_init(&client->name, options->name, &client->context, error) &&
           policy_flags_list(options->invocation, &client->context, &client->flags, error) &&
           shell_arguments(&client->context, options->shell, options->script,
                           (const char *const *)options->invocation->operands, &client->arguments,
                           error);
}

static bool bring_up_to_date(const struct named_client *client, struct error *error)
{
    pid_t stale = 0;
    if (client->options->rereads_hosts && !policy_change_reread(client->name.key, &stale, error))
        return false;
    if (!stale)
        return true;
    if (!client->report->quiet)
        cli_warn("the policy has changed, so the sandbox restarts and its processes are killed");
    /* A parallel command may have restarted it meanwhile, and be running in the new one. */
    return manage_stop(client->name.key, stale, error) || error->code == ECONNREFUSED;
}

static bool join_or_start(struct named_client *client, struct error *error)
{
    const struct client_options *options = client->options;
    const struct join_policy policy = {&client->flags,
                                       options->workspace ? client->context.cwd : NULL};
    const struct ruleset *ruleset = NULL;
    struct supervisor_options supervisor = options->supervisor;
    supervisor.host.name = &client->name;
    supervisor.host.flags = &client->flags;
    for (int starts = 0;; starts++) {
        enum join_refusal refusal;
        client->join = join_open(&client->name, &policy, &refusal, error);
        if (client->join || refusal != JOIN_NOT_RUNNING)
            return client->join != NULL;
        if (starts == MOST_STARTS)
            return fail(error,
                        "the sandbox %s can be neither joined nor started; choose another name",
                        client->name.text);
        poll(NULL, 0, starts * RETRY_PAUSE_MS);
        if (!ruleset)
            ruleset = options->load_ruleset(options->argument, error);
        if (!ruleset || !supervisor_launch(ruleset, &supervisor, error))
            return false;
    }
}

static bool start_command(struct named_client *client, struct error *error)
{
    const struct report_options *report = client->report;
    if ((report->monitor || report->debug) && !report->log_file) {
        client->monitor = monitor_open(&client->context, report->program, NULL, error);
        if (!client->monitor)
            return false;
    }
    client->sink = (struct sink){.record = on_record,
                                 .note = on_note,
                                 .context = client,
                                 .debug = client->monitor && report->debug,
                                 .wants_allowed = true};
    struct join_options options = {
        .script = client->options->script,
        .words = (const char *const *)client->options->invocation->operands,
        .arguments = (const char *const *)client->arguments.items,
        .environment = client->context.environment,
        .directory = grant_flags_folder(&client->context),
        .passed = client->passed.fds,
        .passed_count = client->passed.count,
        .job_control = true,
        .summary = {report->program, report->quiet, report->fail_on_denial, report->for_model},
        .sink = &client->sink,
        .wants_denials = client->monitor != NULL,
    };
    client->base = run_new_loop(error);
    if (!client->base || !join_start(client->join, client->base, &options, error))
        return false;
    descriptors_let_go(&client->passed);
    return true;
}

static void free_client(struct named_client *client)
{
    if (client->base)
        event_base_free(client->base);
    strvec_free(&client->flags);
    strvec_free(&client->arguments);
}

int client_run(const struct client_options *options)
{
    struct named_client client = {.options = options, .report = &options->supervisor.report};
    AUTO_BUFFER struct buffer summary = {0};
    struct run_result result = {.status = 1};
    struct error error;
    bool joined = prepare_client(&client, &error) && bring_up_to_date(&client, &error) &&
                  join_or_start(&client, &error);
    if (!joined && options->optional) {
        if (!client.report->quiet)
            cli_warn("this command gets a sandbox of its own: %s", error.text);
        free_client(&client);
        return CLIENT_NOT_JOINED;
    }
    bool ran = joined && start_command(&client, &error) &&
               join_wait(client.join, &result, &summary, &error);
    join_free(client.join);
    (void)signal(SIGPIPE, SIG_IGN); /* a closed stderr must not change the exit status */
    if (!ran)
        cli_fail(&error);
    else if (result.limit[0] && !client.report->quiet)
        cli_warn("%s", result.limit);
    if (monitor_close(client.monitor))
        cli_print_stderr(&summary);
    free_client(&client);
    if (result.interrupted)
        (void)raise(SIGINT);
    return result.status;
}
