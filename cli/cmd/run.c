/* `picket [flags] COMMAND`: runs a command in the sandbox. */
#include "launcher/run.h"
#include "base/text.h"
#include "cli/agents/conversation.h"
#include "cli/cli.h"
#include "cli/confirm.h"
#include "cli/grant_flags.h"
#include "cli/live/policy_change.h"
#include "cli/named/client.h"
#include "cli/report/report.h"
#include "launcher/control_socket.h"
#include "launcher/descriptors.h"
#include "launcher/features.h"
#include "launcher/preflight.h"
#include "launcher/shell.h"
#include "policy/load/templates.h"
#include "policy/net/net_rules.h"
#include "policy/trust/trust_gate.h"
#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

struct run_flags {
    struct policy_choice policy;
    struct grant_flags grants;
    const char *script, *sandbox, *conversation, *shell, *service_model, *log_file, *audit;
    struct strvec ports, exposed, exposed_writable;
    bool monitor, debug, quiet, strict, fail_on_denial, ask, login, new_session, trusted_only;
    bool list_templates, features, version, record;
};

#define AT(member) offsetof(struct run_flags, member)

static const struct option_spec option_table[] = {
    {NULL, 'c', OPTION_TEXT, AT(script), "STRING", HINT_NONE,
     "Run a shell command with bash, or sh if there is no bash"},
    {"sandbox", 0, OPTION_TEXT, AT(sandbox), "NAME", HINT_NONE,
     "Run in a named sandbox, starting it if necessary"},
    {"conversation", 0, OPTION_TEXT, AT(conversation), "ID", HINT_NONE,
     "Run an agent's command in that conversation's sandbox, as hooks do"},
    POLICY_OPTIONS(struct run_flags, policy),
    GRANT_OPTIONS(struct run_flags, grants),
    {"ask", 0, OPTION_FLAG, AT(ask),
     .help = "Ask about unlisted hosts, and refused writes and commands"},
    {"record", 0, OPTION_FLAG, AT(record),
     .help = "Record the command's file changes, for `changes` and `undo`"},
    {"port", 'p', OPTION_LIST, AT(ports), "[ADDR:]PORT", HINT_NONE,
     "Expose a port to the host; also OUTER:INNER, FIRST-LAST or auto"},
    {"service-execution-model", 0, OPTION_TEXT, AT(service_model), "in-sandbox|on-host", HINT_NONE,
     "With on-host, leave the exposed ports for another program to bind"},
    {"expose-host-path", 0, OPTION_LIST, AT(exposed), "PATH", HINT_FILE,
     "Make a host path visible, also under /tmp"},
    {"expose-host-path-rw", 0, OPTION_LIST, AT(exposed_writable), "PATH", HINT_FILE,
     "Make a host path visible and writable"},
    {"monitor", 'm', OPTION_FLAG, AT(monitor), .help = "Print denials as they happen"},
    {"debug", 'd', OPTION_FLAG, AT(debug),
     .help = "Also print allowed connections and writes, and each set-up step"},
    {"fence-log-file", 0, OPTION_TEXT, AT(log_file), "FILE", HINT_FILE,
     "Send monitor and debug lines to this file"},
    {"audit", 0, OPTION_TEXT, AT(audit), "FILE", HINT_FILE, "Write the audit log to this file"},
    {"strict", 0, OPTION_FLAG, AT(strict),
     .help = "Refuse to run if some of the policy can't be enforced"},
    {"fail-on-denial", 0, OPTION_FLAG, AT(fail_on_denial),
     .help = "Exit with 125 if the command succeeded although something was denied"},
    TRUSTED_ONLY_OPTION(AT(trusted_only)),
    {"quiet", 0, OPTION_FLAG, AT(quiet), .help = "Print no warnings and no summary"},
    {"shell", 0, OPTION_TEXT, AT(shell), "default|user", HINT_NONE,
     "With user, run through $SHELL"},
    {"shell-login", 0, OPTION_FLAG, AT(login), .help = "Run through a login shell"},
    {"force-new-session", 0, OPTION_FLAG, AT(new_session),
     .help = "Start the command in a new terminal session"},
    {"list-templates", 0, OPTION_FLAG, AT(list_templates), .help = "List the built-in policies"},
    {"linux-features", 0, OPTION_FLAG, AT(features), .help = "Show what this host can enforce"},
    {"version", 'v', OPTION_FLAG, AT(version), .help = "Print the version"},
};

/* The state of one run from the command line. */
struct cli_run {
    const struct invocation *invocation;
    const struct run_flags *options;
    struct descriptors passed;
    struct strvec arguments;
    struct flagged_request flagged;
    struct ruleset *ruleset;
    struct event_base *base;
    struct report *report;
    struct run *run;
    struct control_server *server;
    struct change_listener *changes;
    bool shares_tmp; /* by --conversation */
};

/* The one grant that can change the network mode. */
static void warn_if_flag_opens_network(const struct cli_run *session)
{
    const struct rule *any = net_rules_open_by(session->ruleset->network);
    if (any && origin_is_flag(&any->origin) && !session->options->quiet)
        cli_warn("--allow-domain '*' gives the command the host's own network, with its loopback; "
                 "to keep the filter, set network.mode");
}

static bool load_ruleset(struct cli_run *session, struct error *error)
{
    const struct run_flags *options = session->options;
    struct flagged_request *flagged = &session->flagged;
    *flagged = (struct flagged_request){
        .request = {options->policy.settings, options->policy.template_name,
                    .strict = options->strict, .warn_dropped = true}};
    for (size_t i = 0; i < options->exposed.count; i++)
        flagged_request_add(flagged, "filesystem.expose", options->exposed.items[i],
                            "--expose-host-path");
    for (size_t i = 0; i < options->exposed_writable.count; i++)
        flagged_request_add(flagged, "filesystem.exposeWritable",
                            options->exposed_writable.items[i], "--expose-host-path-rw");
    flagged_request_add(flagged, "network.defaultAction", options->ask ? "ask" : NULL, "--ask");
    flagged_request_add(flagged, "history.enabled", options->record ? "true" : NULL, "--record");
    flagged_request_add(flagged, "audit.file", options->audit, "--audit");
    flagged_request_add(flagged, "filesystem.shareTmp", session->shares_tmp ? "true" : NULL,
                        "--conversation");
    if (!grant_flags_apply(&options->grants, flagged, error))
        return false;
    const struct trust_gate gate = {cli_sink(options->quiet), .confirm = confirm_on_terminal(),
                                    .trusted_only = options->trusted_only || options->conversation};
    session->ruleset = trust_gate_load(&gate, &flagged->request, &flagged->context, error);
    if (!session->ruleset)
        return false;
    warn_if_flag_opens_network(session);
    return grant_flags_verify(&options->grants, session->ruleset, error);
}

static bool build_arguments(struct cli_run *session, struct error *error)
{
    const struct run_flags *options = session->options;
    struct shell_choice choice = {text_equal(options->shell, "user"), options->login};
    return shell_arguments(&session->ruleset->context, choice, options->script,
                           (const char *const *)session->invocation->operands, &session->arguments,
                           error);
}

static struct report_options report_options_of(const struct cli_run *session)
{
    const struct run_flags *options = session->options;
    return (struct report_options){.program = session->invocation->program,
                                   .log_file = options->log_file,
                                   .monitor = options->monitor,
                                   .debug = options->debug,
                                   .quiet = options->quiet,
                                   .strict = options->strict,
                                   .fail_on_denial = options->fail_on_denial,
                                   .for_model = options->conversation != NULL,
                                   .ask = options->ask,
                                   .command = (const char *const *)session->arguments.items};
}

static bool open_report(struct cli_run *session, struct error *error)
{
    struct report_options report = report_options_of(session);
    session->base = run_new_loop(error);
    if (session->base)
        session->report = report_open(session->base, session->ruleset, &report, error);
    return session->report != NULL;
}

/* Without the socket, the run only misses later grants. */
static void listen_for_grants(struct cli_run *session)
{
    struct error error;
    if (!control_socket_is_supported())
        return;
    session->server = control_server_new(session->base, NULL, &error);
    if (!session->server) {
        sink_warn(report_sink(session->report), "`picket allow` can't reach this run: %s",
                  error.text);
        return;
    }
    session->changes = change_listener_new(&(struct change_listener_options){
        session->server, session->run, session->ruleset, &session->flagged.request,
        .command = session->arguments.items[0]});
}

static bool start_run(struct cli_run *session, struct error *error)
{
    const struct run_flags *options = session->options;
    struct run_options run = {.arguments = (const char *const *)session->arguments.items,
                              .directory = grant_flags_folder(&session->ruleset->context),
                              .passed = session->passed.fds,
                              .passed_count = session->passed.count,
                              .ports = &options->ports,
                              .ports_on_host = text_equal(options->service_model, "on-host"),
                              .new_session = options->new_session,
                              .job_control = true};
    if (!preflight_check(session->ruleset, options->script,
                         (const char *const *)session->invocation->operands, STDIN_FILENO,
                         report_sink(session->report), error))
        return false;
    session->run =
        run_start(session->base, session->ruleset, &run, report_sink(session->report), error);
    if (!session->run)
        return false;
    report_attach(session->report, session->run);
    descriptors_let_go(&session->passed);
    listen_for_grants(session);
    return true;
}

static void cli_run_free(struct cli_run *session)
{
    if (session->base)
        event_base_free(session->base);
    ruleset_free(session->ruleset);
    flagged_request_free(&session->flagged);
    strvec_free(&session->arguments);
}

static int run_sandboxed(const struct invocation *invocation)
{
    struct cli_run session = {.invocation = invocation, .options = invocation->options};
    struct run_result result = {.status = 1};
    struct error error;
    bool ran = descriptors_find(&session.passed, session.options->log_file, &error) &&
               load_ruleset(&session, &error) && build_arguments(&session, &error) &&
               open_report(&session, &error) && start_run(&session, &error) &&
               run_wait(session.run, &result, &error);
    control_server_free(session.server);
    change_listener_free(session.changes);
    run_free(session.run);
    (void)signal(SIGPIPE, SIG_IGN); /* a closed stderr must not change the exit status */
    if (!ran)
        cli_fail(&error);
    else if (result.limit[0] && !session.options->quiet)
        cli_warn("%s", result.limit);
    if (session.report)
        result.status = report_close(session.report, result.status);
    cli_run_free(&session);
    if (result.interrupted)
        (void)raise(SIGINT);
    return result.status;
}

static const struct ruleset *load_for_supervisor(void *argument, struct error *error)
{
    struct cli_run *session = argument;
    if (!session->ruleset && !load_ruleset(session, error))
        return NULL;
    if (session->options->ask && !session->options->quiet)
        cli_warn(
            "a named sandbox has no terminal of its own; answer its questions with `%s approve`",
            session->invocation->program);
    return session->ruleset;
}

static struct client_options client_options_of(struct cli_run *session)
{
    const struct run_flags *options = session->options;
    return (struct client_options){
        .invocation = session->invocation,
        .name = options->sandbox,
        .workspace = options->grants.workspace,
        .script = options->script,
        .shell = {text_equal(options->shell, "user"), options->login},
        .supervisor = {.host = {.ports = &options->ports,
                                .ports_on_host = text_equal(options->service_model, "on-host")},
                       .report = report_options_of(session),
                       .request = &session->flagged.request},
        .load_ruleset = load_for_supervisor,
        .argument = session,
    };
}

static int run_in_named_sandbox(const struct invocation *invocation)
{
    struct cli_run session = {.invocation = invocation, .options = invocation->options};
    struct client_options client = client_options_of(&session);
    int status = client_run(&client);
    cli_run_free(&session);
    return status;
}

/* The answer is part of the request, so it takes a load of its own, whose warnings would repeat. */
static bool choose_tmp(struct cli_run *session, struct error *error)
{
    struct run_flags quiet = *session->options;
    quiet.quiet = true;
    struct cli_run trial = {.invocation = session->invocation, .options = &quiet};
    bool chosen = load_ruleset(&trial, error) &&
                  conversation_shares_tmp(trial.ruleset, &session->shares_tmp, error);
    cli_run_free(&trial);
    return chosen;
}

/* Where no named sandbox can be had, as within an agent's own sandbox, a plain run will do. */
static int run_in_conversation(const struct invocation *invocation)
{
    const struct run_flags *options = invocation->options;
    struct cli_run session = {.invocation = invocation, .options = options};
    struct client_options client = client_options_of(&session);
    struct conversation conversation;
    struct error error;
    int status = 1;
    if (choose_tmp(&session, &error) && load_ruleset(&session, &error) &&
        conversation_init(&conversation, options->conversation, &session.flagged.request,
                          session.ruleset, &error)) {
        client.name = conversation.sandbox;
        client.rereads_hosts = conversation.rereads_hosts;
        client.optional = true;
        status = control_socket_is_supported() ? client_run(&client) : CLIENT_NOT_JOINED;
    } else {
        cli_fail(&error);
    }
    cli_run_free(&session);
    return status == CLIENT_NOT_JOINED ? run_sandboxed(invocation) : status;
}

/* For the flags that only print something. */
static int print_information(const struct run_flags *options, const char *program)
{
    AUTO_BUFFER struct buffer out = {0};
    if (options->version) {
        buffer_add_text(&out, "picket " PICKET_VERSION "\n");
        /* Fence's wrappers look for this line. */
        if (text_equal(program, "fence"))
            buffer_add_text(&out, "fence - the interface that picket matches\n  Version: 0.1.66\n");
    } else if (options->list_templates) {
        buffer_add_text(&out, "Available templates:\n\n");
        for (size_t i = 0; i < policy_template_count; i++)
            buffer_printf(&out, "  %-20s %s\n", policy_templates[i].name,
                          policy_templates[i].description);
        buffer_printf(&out, "\nUse one with: %s -t TEMPLATE -- COMMAND\n", program);
    } else {
        features_describe(&out);
    }
    return cli_print(&out);
}

static int run_main(const struct invocation *invocation)
{
    const struct run_flags *options = invocation->options;
    if (options->version || options->list_templates || options->features)
        return print_information(options, invocation->program);
    if (!options->script && !invocation->operand_count)
        return cli_error("no command specified; use `%s -- COMMAND` or `%s -c STRING`, or see "
                         "`%s --help`",
                         invocation->program, invocation->program, invocation->program);
    if (options->sandbox && options->conversation)
        return cli_error("--sandbox and --conversation both choose the sandbox; give only one");
    if (options->conversation)
        return run_in_conversation(invocation);
    return options->sandbox ? run_in_named_sandbox(invocation) : run_sandboxed(invocation);
}

const struct subcommand cmd_run = {
    .name = "",
    .operands = "[--] COMMAND [ARG...]",
    .hint = HINT_COMMAND,
    .summary = "Run a command with no network and no writes except what a policy grants",
    SUBCOMMAND_OPTIONS(option_table, struct run_flags),
    .run = run_main,
};
