#include "launcher/run.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "launcher/environment.h"
#include "launcher/interception.h"
#include "launcher/job.h"
#include "launcher/limit_text.h"
#include "launcher/package_setup.h"
#include "proxy/proxy.h"
#include <signal.h>

/* After the command has ended, how long its last bytes may stand still before they are dropped. */
#define FLUSH_STALL_MS 10000
/* How long they get in all, once the run has been told to end. */
#define FLUSH_HURRIED_MS 1000

struct run {
    struct event_base *base;
    const struct ruleset *ruleset;
    struct run_options options;
    struct environment environment;
    struct interception interception;
    struct job *job; /* NULL unless options.job_control is set */
    struct sandbox *sandbox;
    struct event *deadline;
    uint64_t due_ms, flush_until_ms;
    int late_signal; /* that ended the flush, or 0 */
    bool timed_out, ended, failed;
    struct run_result result;
    struct error error;
};

/* The loop takes no locks, and ignores libevent's EVENT_ variables, which would make it print. */
struct event_base *run_new_loop(struct error *error)
{
    struct event_config *config = event_config_new();
    struct event_base *base = NULL;
    if (config &&
        event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NOLOCK) == 0)
        base = event_base_new_with_config(config);
    if (config)
        event_config_free(config);
    if (!base)
        error_set(error, "can't make an event loop");
    return base;
}

static void on_deadline(evutil_socket_t fd, short what, void *argument)
{
    struct run *run = argument;
    (void)fd, (void)what;
    bool in_grace_period =
        !run->timed_out &&
        event_add(run->deadline, &(struct timeval){SANDBOX_GRACE_SECONDS, 0}) == 0;
    run->timed_out = true;
    sandbox_end_all(run->sandbox, in_grace_period ? SIGTERM : SIGKILL);
}

static void on_started(void *argument)
{
    const struct run *run = argument;
    if (run->options.started)
        run->options.started(run->options.argument);
}

static void on_stopped(void *argument, int number)
{
    const struct run *run = argument;
    if (run->job)
        job_stopped(run->job, number);
    else if (run->options.joinable) /* a stopped spawner would enforce no limit */
        sandbox_end_all(run->sandbox, SIGKILL);
}

static void on_ended(void *argument, const struct sandbox_end *end)
{
    struct run *run = argument;
    struct run_result *result = &run->result;
    run->ended = true;
    /* If this process was stopped when the time ran out, the sandbox has killed itself. */
    run->timed_out |= run->deadline && end->signal == SIGKILL && clock_ms() >= run->due_ms;
    run->failed = end->error != NULL;
    result->status = run->timed_out ? RUN_STATUS_TIMED_OUT : end->status;
    result->signal = end->signal;
    if (end->error)
        run->error = *end->error;
    else
        limits_explain_end(&run->ruleset->policy->limits, end, run->timed_out, result->limit,
                           sizeof result->limit);
    run->flush_until_ms = run->deadline ? run->due_ms : UINT64_MAX;
    if (end->signal || end->error || run->flush_until_ms < clock_ms() + FLUSH_HURRIED_MS)
        run->flush_until_ms = clock_ms() + FLUSH_HURRIED_MS;
    if (run->deadline)
        event_del(run->deadline);
    if (run->job)
        result->interrupted = job_ended(run->job, end->status, end->signal);
    event_base_loopbreak(run->base);
}

/* The command has gone, so a signal that would end a process ends the wait for its last bytes. */
static void on_late_signal(void *argument, int number)
{
    struct run *run = argument;
    if (number != SIGHUP && number != SIGINT && number != SIGQUIT && number != SIGTERM &&
        number != SIGKILL)
        return;
    run->late_signal = number;
    run->flush_until_ms = 0;
}

static void on_job_signal(void *run, int number)
{
    sandbox_signal(run_sandbox(run), number);
}

static void on_job_resume(void *run, bool foreground)
{
    sandbox_resume(run_sandbox(run), foreground);
}

/* The proxy needs two descriptors for each connection; the command keeps the limit that it would
 * have had, since select() breaks above 1024. */
static uint64_t raise_open_files(bool raise)
{
    uint64_t before = fd_limit();
    if (raise)
        fd_raise_limit();
    return before;
}

static bool describe_process(struct run *run, struct sandbox_process *process, struct error *error)
{
    const struct policy *policy = run->ruleset->policy;
    *process = (struct sandbox_process){.session = run->options.joinable ? SESSION_PER_COMMAND
                                                                         : SESSION_NEW,
                                        .terminal = -1,
                                        .open_files = raise_open_files(run->options.job_control)};
    for (int i = 0; i < (int)COUNT_OF(process->streams); i++)
        process->streams[i] = run->options.streams ? run->options.streams[i] : i;
    if (!run->options.job_control)
        return true;
    struct job_options options = {
        .arguments = run->options.arguments,
        .new_session = run->options.new_session || policy->force_new_session.on,
        .own_terminal = policy->allow_pty.on,
        .signal = on_job_signal,
        .resume = on_job_resume,
        .late_signal = on_late_signal,
        .argument = run,
    };
    run->job = job_new(run->base, &options, process, error);
    return run->job != NULL;
}

static bool set_deadline(struct run *run, struct error *error)
{
    uint64_t seconds = run->ruleset->policy->limits.wall_seconds.value;
    if (!seconds || run->options.joinable)
        return true;
    struct timeval delay = {.tv_sec = (time_t)(seconds < INT32_MAX ? seconds : INT32_MAX)};
    run->due_ms = clock_ms() + seconds * 1000;
    run->deadline = evtimer_new(run->base, on_deadline, run);
    return (run->deadline && event_add(run->deadline, &delay) == 0) || fail_memory(error);
}

static void on_secret_refreshed(void *run, const char *name, const char *value)
{
    sandbox_set_secret(run_sandbox(run), name, value);
}

bool run_build_environment(const struct run *run, const struct ruleset *ruleset,
                           struct environment *environment, struct error *error)
{
    if (!environment_build(ruleset, environment, error))
        return false;
    interception_mask_variables(&run->interception, &environment->kept);
    interception_mask_variables(&run->interception, &environment->overrides);
    return true;
}

static bool launch_sandbox(struct run *run, const struct sink *sink, struct error *error)
{
    static const struct strvec no_ports;
    static const char *const spawner[] = {"spawner", NULL};
    struct sandbox_options options = {
        .arguments = run->options.joinable ? spawner : run->options.arguments,
        .directory = run->options.directory ? run->options.directory : run->ruleset->context.cwd,
        .environment = &run->environment.kept,
        .overrides = &run->environment.overrides,
        .passed = run->options.passed,
        .passed_count = run->options.passed_count,
        .ports = run->options.ports ? run->options.ports : &no_ports,
        .ports_on_host = run->options.ports_on_host,
        .events = {on_started, on_stopped, on_ended, run},
        .interception = &run->interception,
    };
    if (!options.arguments || !options.arguments[0])
        return fail(error, "no command was given");
    if (!interception_prepare(&run->interception, run->ruleset, sink, error) ||
        (!run->options.joinable &&
         !run_build_environment(run, run->ruleset, &run->environment, error)) ||
        !package_setup_prepare(run->ruleset, sink, error) ||
        !describe_process(run, &options.process, error) || !set_deadline(run, error))
        return false;
    run->sandbox = sandbox_start(run->base, run->ruleset, &options, sink, error);
    return run->sandbox &&
           interception_start(&run->interception, run->base, on_secret_refreshed, run, error);
}

struct run *run_start(struct event_base *base, const struct ruleset *ruleset,
                      const struct run_options *options, const struct sink *sink,
                      struct error *error)
{
    struct run *run = allocate(sizeof *run, error);
    if (!run)
        return NULL;
    *run = (struct run){.base = base, .ruleset = ruleset, .options = *options, .result.status = 1};
    if (launch_sandbox(run, sink, error))
        return run;
    run_free(run);
    return NULL;
}

/* A script must not take a run for a success if it was stopped before its data had arrived. */
static void flush_run(struct run *run)
{
    struct run_result *result = &run->result;
    if (sandbox_flush(run->sandbox, &(struct flush_limits){FLUSH_STALL_MS, &run->flush_until_ms}) ||
        result->status)
        return;
    if (run->late_signal) {
        result->status = 128 + run->late_signal;
        result->interrupted = run->job && run->late_signal == SIGINT;
    } else if (run->deadline && clock_ms() >= run->due_ms) {
        result->status = RUN_STATUS_TIMED_OUT;
        limits_explain_end(&run->ruleset->policy->limits, &(struct sandbox_end){0}, true,
                           result->limit, sizeof result->limit);
    }
}

bool run_wait(struct run *run, struct run_result *result, struct error *error)
{
    while (!run->ended && event_base_dispatch(run->base) == 0)
        continue;
    if (run->ended)
        flush_run(run);
    *result = run->result;
    if (!run->ended)
        return fail(error, "the event loop failed");
    if (run->failed)
        *error = run->error;
    return !run->failed;
}

void run_signal(struct run *run, int number)
{
    if (run->ended)
        on_late_signal(run, number);
    else if (number == SIGKILL)
        sandbox_end_all(run->sandbox, number);
    else
        sandbox_signal(run->sandbox, number);
}

bool run_set_ruleset(struct run *run, const struct ruleset *ruleset, struct error *error)
{
    return interception_check_ruleset(&run->interception, ruleset, error) &&
           sandbox_set_ruleset(run->sandbox, ruleset, error);
}

const struct ruleset *run_ruleset(const struct run *run)
{
    return run->ruleset;
}

struct sandbox *run_sandbox(const struct run *run)
{
    return run->sandbox;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    if (run->sandbox)
        sandbox_free(run->sandbox);
    job_free(run->job);
    event_release(&run->deadline);
    environment_free(&run->environment);
    interception_free(&run->interception);
    free(run);
}

int run_borrow_terminal(struct run *run)
{
    return run->job && !run->ended ? job_borrow_terminal(run->job, run->sandbox) : -1;
}

void run_return_terminal(struct run *run)
{
    if (run->job)
        job_return_terminal(run->job, run->sandbox);
}

bool run_terminal_is_raw(const struct run *run)
{
    return run->job && job_terminal_is_raw(run->job);
}

bool run_command(struct event_base *base, const struct ruleset *ruleset,
                 const struct run_options *options, const struct sink *sink,
                 struct run_result *result, struct error *error)
{
    *result = (struct run_result){.status = 1};
    struct run *run = run_start(base, ruleset, options, sink, error);
    bool ran = run && run_wait(run, result, error);
    run_free(run);
    return ran;
}
