/* A sandbox on macOS: a Seatbelt profile, applied by sandbox-exec under a supervisor. */
#include "launcher/sandbox.h"

#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "launcher/darwin/child.h"
#include "launcher/darwin/log_watch.h"
#include "launcher/darwin/lookup.h"
#include "launcher/darwin/network.h"
#include "launcher/darwin/probe.h"
#include "launcher/darwin/proc_list.h"
#include "launcher/darwin/supervise.h"
#include "launcher/init/protocol/variables.h"
#include "launcher/seatbelt/gaps.h"
#include "launcher/seatbelt/profile.h"
#include <inttypes.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/wait.h>

struct darwin_sandbox {
    struct sandbox common;
    char tag[32];
    struct network *network;
    struct scratch scratch;
    struct fs_rules *rules;
    struct buffer profile;
    struct log_watch *log;
    pid_t supervisor;
    int channel, resumes;
    struct event *reports;
    struct supervise_message outcome; /* the first LAUNCH_FAILED or LAUNCH_EXITED */
    bool decided;
};

static void describe_end(struct darwin_sandbox *sandbox, struct sandbox_end *end,
                         struct error *error)
{
    int status = sandbox->outcome.value;
    if (!sandbox->decided) {
        proc_list_kill(sandbox->tag, 0);
        error_set(error, "the sandbox was ended from outside");
    } else if (sandbox->outcome.type == LAUNCH_FAILED) {
        end->status = status;
        error_set(error, "%s", sandbox->outcome.text);
    } else if (WIFSIGNALED(status)) {
        end->signal = WTERMSIG(status);
        end->status = 128 + end->signal;
        end->error = NULL;
    } else if (probe_suspects(WEXITSTATUS(status)) &&
               !probe_profile(sandbox->profile.data, error)) {
        error_prefix(error, "can't make the sandbox");
    } else {
        end->status = WEXITSTATUS(status);
        end->error = NULL;
    }
}

static void on_supervisor_ended(struct darwin_sandbox *sandbox)
{
    struct error error;
    /* macOS sets no memory limit, so the result must not blame one. */
    struct sandbox_end end = {.status = 1, .error = &error, .memory_total = true};
    event_del(sandbox->reports);
    child_reap(sandbox->supervisor);
    sandbox->supervisor = 0;
    sandbox->common.ended = true;
    describe_end(sandbox, &end, &error);
    log_watch_flush(sandbox->log);
    sandbox->common.events.ended(sandbox->common.events.argument, &end);
}

static void handle_report(struct darwin_sandbox *sandbox, const struct supervise_message *report)
{
    const struct sandbox_events *events = &sandbox->common.events;
    if (report->type == LAUNCH_STARTED) {
        events->started(events->argument);
    } else if (report->type == LAUNCH_STOPPED && report->extra == sandbox->resumes) {
        events->stopped(events->argument, report->value);
    } else if ((report->type == LAUNCH_FAILED || report->type == LAUNCH_EXITED) &&
               !sandbox->decided) {
        sandbox->outcome = *report;
        sandbox->decided = true;
    }
}

static void on_report(evutil_socket_t fd, short what, void *argument)
{
    struct supervise_message report;
    (void)what;
    if (supervise_receive(fd, &report))
        handle_report(argument, &report);
    else
        on_supervisor_ended(argument);
}

static bool make_tag(struct darwin_sandbox *sandbox, struct error *error)
{
    uint64_t number;
    if (getentropy(&number, sizeof number) != 0)
        return fail_errno(error, "can't make a name for the run");
    text_format(sandbox->tag, sizeof sandbox->tag, "picket.%016" PRIx64, number);
    return true;
}

static bool write_profile(struct darwin_sandbox *sandbox, const struct sandbox_process *process,
                          struct error *error)
{
    sandbox->rules = lookup_spellings(sandbox->common.ruleset->filesystem, error);
    struct seatbelt_profile profile = {sandbox->common.ruleset, sandbox->rules,
                                       network_port_plan(sandbox->network), sandbox->tag};
    strvec_add_each(&profile.scratch, sandbox->scratch.temporary, sandbox->scratch.cache);
    lookup_terminals(process, &profile.terminals);
    bool written =
        sandbox->rules &&
        lookup_programs(sandbox->common.ruleset, sandbox->common.sink, &profile.programs, error) &&
        seatbelt_write(&profile, &sandbox->profile, error);
    strvec_free(&profile.scratch);
    strvec_free(&profile.terminals);
    strvec_free(&profile.programs);
    return written;
}

/* Opening the log delays the start, so it is done only if the sink asks for these records. */
static bool watch_log(struct darwin_sandbox *sandbox, struct error *error)
{
    struct error cause;
    if (!sandbox->common.sink->watch_reads && !sandbox->common.sink->wants_allowed)
        return true;
    sandbox->log = log_watch_new(sandbox->common.base, sandbox->tag, sandbox->rules,
                                 sandbox->common.sink, &cause);
    return sandbox->log || sink_fallback(sandbox->common.sink, error,
                                         "denied files and programs are not shown: %s", cause.text);
}

static bool build_environment(struct darwin_sandbox *sandbox, const struct sandbox_options *options,
                              struct strvec *environment, struct error *error)
{
    AUTO_STRVEC struct strvec own = {0};
    if (!scratch_make(&sandbox->scratch, &own, error) ||
        !network_announce(sandbox->network, sandbox->scratch.temporary, &own, error))
        return false;
    strvec_add_all(environment, (const char *const *)options->environment->items);
    variables_apply_all(environment, &own);
    variables_apply_all(environment, options->overrides);
    return !environment->failed || fail_memory(error);
}

static bool start_sandbox(struct darwin_sandbox *sandbox, const struct sandbox_options *options,
                          struct error *error)
{
    AUTO_STRVEC struct strvec environment = {0};
    if (!seatbelt_tell_gaps(sandbox->common.ruleset, options->arguments, sandbox->common.sink,
                            error) ||
        !make_tag(sandbox, error))
        return false;
    sandbox->network = network_new(sandbox->common.base, sandbox->common.ruleset, options,
                                   sandbox->common.sink, error);
    if (!sandbox->network || !build_environment(sandbox, options, &environment, error) ||
        !write_profile(sandbox, &options->process, error) || !watch_log(sandbox, error))
        return false;
    struct supervise_options supervisor = {
        options,      sandbox->common.ruleset, sandbox->profile.data,          sandbox->tag,
        &environment, &sandbox->scratch,       log_watch_process(sandbox->log)};
    sandbox->supervisor = supervise_start(&supervisor, &sandbox->channel, error);
    if (sandbox->supervisor < 0)
        return false;
    sandbox->reports =
        event_new(sandbox->common.base, sandbox->channel, EV_READ | EV_PERSIST, on_report, sandbox);
    return (sandbox->reports && event_add(sandbox->reports, NULL) == 0) || fail_memory(error);
}

static struct darwin_sandbox *darwin_sandbox_of(struct sandbox *common)
{
    return (struct darwin_sandbox *)common;
}

struct sandbox *sandbox_start(struct event_base *base, const struct ruleset *ruleset,
                              const struct sandbox_options *options, const struct sink *sink,
                              struct error *error)
{
    struct darwin_sandbox *sandbox = allocate(sizeof *sandbox, error);
    if (!sandbox)
        return NULL;
    *sandbox = (struct darwin_sandbox){{base, ruleset, sink, options->events}, .channel = -1};
    if (start_sandbox(sandbox, options, error))
        return &sandbox->common;
    sandbox_free(&sandbox->common);
    return NULL;
}

bool sandbox_set_ruleset(struct sandbox *sandbox, const struct ruleset *ruleset,
                         struct error *error)
{
    (void)sandbox, (void)ruleset;
    return fail(error, "on macOS the rules of a running sandbox can't change");
}

void sandbox_set_secret(struct sandbox *sandbox, const char *name, const char *value)
{
    network_set_secret(darwin_sandbox_of(sandbox)->network, name, value);
}

bool sandbox_flush(struct sandbox *sandbox, const struct flush_limits *limits)
{
    return network_flush(darwin_sandbox_of(sandbox)->network, limits);
}

void sandbox_free(struct sandbox *common)
{
    struct darwin_sandbox *sandbox = darwin_sandbox_of(common);
    event_release(&sandbox->reports);
    fd_close(&sandbox->channel);
    if (sandbox->supervisor > 0)
        child_reap(sandbox->supervisor);
    log_watch_free(sandbox->log);
    network_free(sandbox->network);
    scratch_remove(&sandbox->scratch);
    fs_rules_free(sandbox->rules);
    buffer_free(&sandbox->profile);
    free(sandbox);
}

void sandbox_signal(struct sandbox *sandbox, int number)
{
    supervise_send(darwin_sandbox_of(sandbox)->channel, LAUNCH_SIGNAL, (uint32_t)number, 0);
}

void sandbox_resume(struct sandbox *common, bool foreground)
{
    struct darwin_sandbox *sandbox = darwin_sandbox_of(common);
    sandbox->resumes++;
    supervise_send(sandbox->channel, LAUNCH_RESUME, foreground, 0);
}

/* The supervisor answers within seconds. If it has died, the event loop will see end-of-file. */
bool sandbox_freeze(struct sandbox *common, bool *has_terminal)
{
    struct darwin_sandbox *sandbox = darwin_sandbox_of(common);
    struct supervise_message report = {0};
    supervise_send(sandbox->channel, LAUNCH_FREEZE, 0, 0);
    while (supervise_receive(sandbox->channel, &report) && report.type != LAUNCH_FROZEN)
        handle_report(sandbox, &report);
    bool frozen = report.type == LAUNCH_FROZEN && report.value;
    if (!frozen)
        sandbox_thaw(common);
    *has_terminal = report.extra;
    return frozen;
}

void sandbox_thaw(struct sandbox *sandbox)
{
    supervise_send(darwin_sandbox_of(sandbox)->channel, LAUNCH_THAW, 0, 0);
}

void sandbox_end_all(struct sandbox *sandbox, int number)
{
    supervise_send(darwin_sandbox_of(sandbox)->channel, LAUNCH_END_ALL, (uint32_t)number, 0);
}
