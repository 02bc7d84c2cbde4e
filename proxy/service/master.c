/* The master process. Its event callbacks only set flags. Anything that forks runs between
 * iterations of the loop, because a child can't free a loop that it is still inside. */
#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "policy/audit/record_text.h"
#include "policy/fs/fs_rules.h"
#include "policy/trust/trust_gate.h"
#include "policy/trust/trust_review.h"
#include "proxy/service/log.h"
#include "proxy/service/privdrop.h"
#include "proxy/service/service.h"
#include "proxy/service/worker_pool.h"
#include <signal.h>
#include <sys/wait.h>

enum {
    START_MS = 30000,
    RETIRE_MS = 2000,
    RESPAWN_MS = 500, /* keeps the master from spinning if workers die at once */
    GRACE_MS = 2000,  /* added to the workers' own deadline */
};

static const int signals[] = {SIGHUP, SIGTERM, SIGINT};

struct master {
    const struct service_options *options;
    struct context context;
    struct sink sink;
    struct service_config *config;
    struct listeners listeners;
    struct privdrop privdrop;
    struct audit_writer log;
    char session[AUDIT_SESSION_SIZE];
    struct worker_pool pool;
    struct event *signals[COUNT_OF(signals)], *timer;
    unsigned generation, last_generation;
    uint64_t respawn_at;
    bool reload_wanted;
    unsigned stop_requests;
};

static void on_note(void *context, enum note_level level, const char *text)
{
    const struct master *master = context;
    if (level == NOTE_DEBUG || !master->options->quiet)
        log_message(master->options, "%s", text);
}

static void on_event(evutil_socket_t number, short what, void *argument)
{
    struct master *master = argument;
    if (what & EV_SIGNAL) {
        master->reload_wanted |= number == SIGHUP;
        master->stop_requests += number != SIGHUP;
    }
}

static void on_records(void *context, const char *lines, size_t size)
{
    struct master *master = context;
    struct error error;
    uint64_t lost = 0;
    if (!audit_writer_write(&master->log, time(NULL), lines, size, &lost, &error))
        log_message(master->options, "audit records are being lost: %s", error.text);
    master->pool.stats->lost_records += lost;
}

static void on_worker_exit(void *context, const struct worker *worker, int status)
{
    const struct master *master = context;
    bool expected = worker->state != WORKER_STATE_SERVING || master->stop_requests;
    if (WIFSIGNALED(status) && (!expected || WTERMSIG(status) != SIGKILL))
        log_message(master->options, "worker %d was killed by signal %d", (int)worker->pid,
                    WTERMSIG(status));
    else if (!expected)
        log_message(master->options, "worker %d ended with status %d", (int)worker->pid,
                    WEXITSTATUS(status));
    master->pool.stats->restarts += !expected;
}

static void close_loop_and_log(void *context)
{
    struct master *master = context;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        event_release(&master->signals[i]);
    event_release(&master->timer);
    if (master->pool.base)
        event_base_free(master->pool.base);
    audit_file_close(&master->log.file);
}

/* Waits for an event and handles it. Returns false if `deadline` has passed; 0 means no
 * deadline. */
static bool run_loop_once(struct master *master, uint64_t deadline)
{
    uint64_t now = clock_ms(), ms = deadline - now;
    const struct timeval delay = {(time_t)(ms / 1000), (suseconds_t)(ms % 1000 * 1000)};
    if (deadline && (now >= deadline || evtimer_add(master->timer, &delay) != 0))
        return false;
    return event_base_loop(master->pool.base, EVLOOP_ONCE) == 0;
}

static bool spawn_worker(struct master *master, const struct service_config *config,
                         unsigned generation, unsigned index, struct error *error)
{
    const struct worker_start start = {
        .options = master->options,
        .config = config,
        .context = &master->context,
        .listeners = &master->listeners,
        .stats = master->pool.stats,
        .session = master->session,
        .index = index,
        .first = generation != master->generation && index == 0,
    };
    return worker_pool_spawn(&master->pool, start, generation, error);
}

/* Starts the workers one at a time, so that an error that all would hit is reported once. */
static bool spawn_generation(struct master *master, const struct service_config *config,
                             unsigned generation, struct error *error)
{
    uint64_t deadline = clock_ms() + START_MS;
    for (unsigned index = 0; index < master->options->workers; index++) {
        if (!spawn_worker(master, config, generation, index, error))
            return false;
        while (worker_pool_count(&master->pool, generation, WORKER_STATE_STARTING) &&
               run_loop_once(master, deadline))
            continue;
        if (worker_pool_count(&master->pool, generation, WORKER_STATE_SERVING) <= index)
            return fail(error, "a worker could not start");
    }
    return true;
}

static void retire_generation(struct master *master, unsigned generation)
{
    uint64_t deadline = clock_ms() + RETIRE_MS;
    worker_pool_command(&master->pool, generation, WORKER_CMD_RETIRE);
    while (worker_pool_count(&master->pool, generation, WORKER_STATE_STOPPING) &&
           run_loop_once(master, deadline))
        continue;
}

/* Starts a generation of workers with this configuration, then retires the previous one. If a
 * worker can't start, the new generation is retired instead. */
static bool apply_config(struct master *master, struct service_config *config, struct error *error)
{
    unsigned generation = ++master->last_generation, before = master->generation;
    if (!stats_assign_clients(master->pool.stats, config, before ? master->config : NULL, error))
        return false;
    bool spawned = spawn_generation(master, config, generation, error);
    if (before || !spawned)
        retire_generation(master, spawned ? before : generation);
    if (spawned)
        master->generation = generation;
    return spawned;
}

/* With no policy named, the service uses the project's, so it checks trust as a run does. */
static bool check_trust(const struct master *master, const struct service_config *config,
                        struct error *error)
{
    struct policy *policy = config->policy;
    const struct context *context = &master->context;
    if (!policy_project(policy))
        return true;
    struct ruleset ruleset = {*context, policy,
                              .filesystem = fs_rules_build(policy, context, error),
                              .client_policies = config->client_policies};
    if (!ruleset.filesystem)
        return false;
    bool trusted =
        trust_gate_check(&(struct trust_gate){master->options->console}, &ruleset, error);
    fs_rules_free(ruleset.filesystem);
    return trusted;
}

static bool check_exposure(const struct master *master, const struct policy *policy,
                           struct error *error)
{
    char text[ENDPOINT_TEXT_SIZE];
    const struct endpoint *exposed = listeners_exposed(&master->listeners);
    if (!exposed || policy->proxy.client_count)
        return true;
    endpoint_format(exposed, text);
    return fail(error,
                "anybody who can reach %s could use this proxy; list those who may in "
                "proxy.clients, or listen on loopback",
                text);
}

static struct service_config *load_config(const struct master *master, struct error *error)
{
    struct service_config *config =
        config_load(&master->options->request, &master->context, &master->sink, error);
    if (config && check_trust(master, config, error) &&
        check_exposure(master, config->policy, error))
        return config;
    config_free(config);
    return NULL;
}

static bool open_log(const struct master *master, const struct service_config *config,
                     struct audit_writer *log, struct error *error)
{
    audit_writer_init_service(log, config->policy, master->session);
    return log_open(log, config->policy, &master->context, &master->privdrop, error);
}

static void master_reload(struct master *master)
{
    struct error error;
    struct audit_writer log = {.file.fd = -1};
    master->reload_wanted = false;
    struct service_config *config = load_config(master, &error);
    bool usable = config && open_log(master, config, &log, &error);
    audit_file_close(&log.file); /* so that workers don't inherit it; it reopens on first use */
    if (!usable || !apply_config(master, config, &error)) {
        master->pool.stats->failed_reloads++;
        config_free(config);
        log_message(master->options, "reload failed, so the old policy stays: %s", error.text);
        return;
    }
    audit_file_close(&master->log.file);
    master->log = log;
    config_free(master->config);
    master->config = config;
    master->pool.stats->reloads++;
    sink_warn(&master->sink, "reloaded");
}

/* Replaces workers that have died. Returns when to try again, or 0 if none is missing. */
static uint64_t respawn_missing(struct master *master)
{
    struct error error;
    bool due = clock_ms() >= master->respawn_at, missing = false;
    for (unsigned index = 0; index < master->options->workers; index++) {
        if (worker_pool_has(&master->pool, master->generation, index))
            continue;
        missing = true;
        if (due && !spawn_worker(master, master->config, master->generation, index, &error))
            log_message(master->options, "%s", error.text);
    }
    if (missing && due)
        master->respawn_at = clock_ms() + RESPAWN_MS;
    return missing ? master->respawn_at : 0;
}

/* Stops the workers. Those from before a reload no longer serve the metrics port, so the current
 * ones stay until the older ones have exited. A second stop signal ends the wait. */
static void master_drain(struct master *master)
{
    struct worker_pool *pool = &master->pool;
    uint64_t deadline = clock_ms() + master->config->drain_ms + GRACE_MS;
    listeners_close(&master->listeners);
    worker_pool_command(pool, 0, WORKER_CMD_LINGER);
    while (worker_pool_has_older(pool, master->generation) && master->stop_requests < 2 &&
           run_loop_once(master, deadline))
        continue;
    worker_pool_command(pool, 0, WORKER_CMD_STOP);
    while (!LIST_EMPTY(&pool->workers) && master->stop_requests < 2 &&
           run_loop_once(master, deadline))
        continue;
    worker_pool_command(pool, 0, WORKER_CMD_QUIT);
    deadline = clock_ms() + GRACE_MS;
    while (!LIST_EMPTY(&pool->workers) && run_loop_once(master, deadline))
        continue;
}

static bool open_loop(struct master *master, struct error *error)
{
    struct event_base *base = master->pool.base = event_base_new();
    master->timer = base ? evtimer_new(base, on_event, master) : NULL;
    bool ready =
        master->timer && signal(SIGPIPE, SIG_IGN) != SIG_ERR && signal(SIGCHLD, SIG_DFL) != SIG_ERR;
    for (size_t i = 0; ready && i < COUNT_OF(signals); i++) {
        master->signals[i] = evsignal_new(base, signals[i], on_event, master);
        ready = master->signals[i] && event_add(master->signals[i], NULL) == 0;
    }
    return ready || fail_errno(error, "can't set up the event loop");
}

static void raise_descriptor_limit(const struct master *master)
{
    fd_raise_limit();
    uint64_t limit = fd_limit();
    uint64_t possible = (limit < INT32_MAX ? limit : INT32_MAX) / 2 * master->options->workers;
    if (limit && master->config->policy->proxy.max_connections.value > possible)
        sink_warn(&master->sink,
                  "the limit on open files leaves room for about %llu connections, fewer than "
                  "proxy.maxConnections; raise it, or add workers",
                  (unsigned long long)possible);
}

static void announce_listener(const struct master *master, const char *what,
                              const struct service_listener *listener)
{
    char text[ENDPOINT_TEXT_SIZE];
    endpoint_format(&listener->endpoint, text);
    if (listener->socket_count)
        sink_warn(&master->sink, "%s on %s", what, text);
}

static bool master_start(struct master *master, struct error *error)
{
    if (!listeners_parse(&master->listeners, master->options, error) ||
        !context_init(&master->context, NULL, NULL, error) || !open_loop(master, error))
        return false;
    master->config = load_config(master, error);
    if (!master->config ||
        !privdrop_find(&master->privdrop, &master->config->policy->proxy, &master->sink, error) ||
        !listeners_bind(&master->listeners, master->options, error))
        return false;
    raise_descriptor_limit(master);
    audit_new_session(master->session);
    log_prepare(&master->config->policy->audit, &master->privdrop);
    master->pool.stats = stats_new(error);
    if (!master->pool.stats || !privdrop_apply(&master->privdrop, error) ||
        !open_log(master, master->config, &master->log, error) ||
        !apply_config(master, master->config, error))
        return false;
    announce_listener(master, "metrics", &master->listeners.metrics);
    for (size_t i = 0; i < master->listeners.count; i++)
        announce_listener(master, "listening", &master->listeners.proxy[i]);
    return true;
}

bool service_run(const struct service_options *options, struct error *error)
{
    struct master master = {
        .options = options,
        .sink = {.note = on_note, .context = &master, .debug = options->debug},
        .log.file.fd = -1,
        .pool = {.context = &master,
                 .on_records = on_records,
                 .on_reaped = on_worker_exit,
                 .on_fork = close_loop_and_log},
    };
    bool started = master_start(&master, error);
    while (started && !master.stop_requests) {
        if (master.reload_wanted)
            master_reload(&master);
        else
            run_loop_once(&master, respawn_missing(&master));
    }
    if (started)
        master_drain(&master);
    worker_pool_kill_all(&master.pool);
    close_loop_and_log(&master);
    listeners_close(&master.listeners);
    stats_free(master.pool.stats);
    config_free(master.config);
    return started;
}
