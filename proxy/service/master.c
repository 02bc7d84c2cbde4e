/* The master process. Its event callbacks only set flags. Anything that forks runs between
 * iterations of the loop, because a child can't free a loop that it is still inside. */
#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "base/heap.h"
#include "base/text.h"
#include "policy/audit/record_text.h"
#include "policy/fs/fs_rules.h"
#include "policy/trust/trust_gate.h"
#include "policy/trust/trust_review.h"
#include "proxy/service/client_secrets.h"
#include "proxy/service/log.h"
#include "proxy/service/outputs.h"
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
    TICK_MS = 250,
    AUDIT_STALL_MS = 5000, /* at the end, how long the audit log may take nothing */
};

static const int signals[] = {SIGHUP, SIGTERM, SIGINT};

struct master {
    const struct service_options *options;
    struct context context;
    struct sink sink;
    struct sink console; /* for lines that are worded as in a run */
    struct service_config *config;
    struct listeners listeners;
    struct privdrop privdrop;
    struct outputs *outputs;
    char session[AUDIT_SESSION_SIZE];
    struct worker_pool pool;
    struct renewal *renewals;
    struct event *signals[COUNT_OF(signals)], *timer, *tick;
    unsigned generation, last_generation;
    uint64_t respawn_at;
    bool reload_wanted;
    unsigned stop_requests;
};

static void on_note(void *context, enum note_level level, const char *text)
{
    const struct master *master = context;
    if (level == NOTE_DEBUG || !master->options->quiet)
        outputs_print(master->outputs, "%s", text);
}

static void on_console_note(void *context, enum note_level level, const char *text)
{
    const struct master *master = context;
    if (level == NOTE_WARNING && !master->options->quiet)
        outputs_warn(master->outputs, text);
}

static void on_event(evutil_socket_t number, short what, void *argument)
{
    struct master *master = argument;
    if (what & EV_SIGNAL) {
        master->reload_wanted |= number == SIGHUP;
        master->stop_requests += number != SIGHUP;
    }
}

static void on_tick(evutil_socket_t unused, short what, void *argument)
{
    (void)unused;
    (void)what;
    struct master *master = argument;
    size_t answering = worker_pool_check(&master->pool, master->generation, TICK_MS);
    if (master->generation)
        master->pool.stats->workers_down = master->options->workers - answering;
    outputs_report_losses(master->outputs);
    heap_trim();
}

static void on_records(void *context, const char *lines, size_t size, uint64_t count)
{
    const struct master *master = context;
    outputs_add_records(master->outputs, lines, size, count);
}

static void on_message(void *context, const char *line, size_t size)
{
    const struct master *master = context;
    outputs_add_line(master->outputs, line, size);
}

/* A worker that dies takes with it the records that it had queued, and those that its open
 * connections would have made. */
static void count_lost_records(const struct master *master, const struct worker *worker)
{
    struct stats *stats = master->pool.stats;
    const char *level = master->config->policy->audit.level.text;
    uint64_t queued = stats->by_slot[worker->slot].records;
    if (queued > worker->records)
        stats->lost_records += queued - worker->records;
    if (!level || text_equal(level, "all"))
        stats->lost_records += stats->slots[worker->slot][STATS_ADMITTED];
}

static void on_worker_exit(void *context, const struct worker *worker, int status)
{
    const struct master *master = context;
    bool expected = worker->state != WORKER_STATE_SERVING || master->stop_requests;
    if (worker->hung)
        outputs_print(master->outputs, "worker %d was stopped or hung, so it was killed",
                      (int)worker->pid);
    else if (WIFSIGNALED(status) && (!expected || WTERMSIG(status) != SIGKILL))
        outputs_print(master->outputs, "worker %d was killed by signal %d", (int)worker->pid,
                      WTERMSIG(status));
    else if (!expected)
        outputs_print(master->outputs, "worker %d ended with status %d", (int)worker->pid,
                      WEXITSTATUS(status));
    master->pool.stats->restarts += !expected;
    count_lost_records(master, worker);
}

static void close_loop(struct master *master)
{
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        event_release(&master->signals[i]);
    event_release(&master->timer);
    event_release(&master->tick);
    if (master->pool.base)
        event_base_free(master->pool.base);
}

static void on_fork(void *context)
{
    struct master *master = context;
    close_loop(master);
    outputs_forget(master->outputs);
    heap_trim();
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
    outputs_suspend(master->outputs);
    bool spawned = worker_pool_spawn(&master->pool, start, generation, error);
    outputs_resume(master->outputs);
    return spawned;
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

static void renew_secrets_of(struct master *master, const struct service_config *config)
{
    struct error error;
    const struct renewal_options options = {&master->pool, &master->generation, &master->context,
                                            &master->sink};
    client_secrets_stop_renewal(master->renewals);
    master->renewals = NULL;
    if (!client_secrets_start_renewal(&master->renewals, config, options, &error))
        outputs_print(master->outputs, "secrets are not renewed until a reload: %s", error.text);
}

/* Starts a generation of workers with this configuration, then retires the previous one. If a
 * worker can't start, the new generation is retired instead. */
static bool apply_config(struct master *master, struct service_config *config, struct error *error)
{
    unsigned generation = ++master->last_generation, before = master->generation;
    const struct service_config *old = before ? master->config : NULL;
    if (!client_secrets_read(config, old, &master->context, &master->sink, error) ||
        !stats_assign_clients(master->pool.stats, config, old, error))
        return false;
    bool spawned = spawn_generation(master, config, generation, error);
    if (before || !spawned)
        retire_generation(master, spawned ? before : generation);
    if (!spawned)
        return false;
    master->generation = generation;
    renew_secrets_of(master, config);
    return true;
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
    bool trusted = trust_gate_check(&(struct trust_gate){&master->console}, &ruleset, error);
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

/* Returns NULL on failure. */
static struct audit_writer *prepare_log(const struct master *master,
                                        const struct service_config *config, struct error *error)
{
    struct audit_writer *log = allocate(sizeof *log, error);
    if (!log)
        return NULL;
    audit_writer_init_service(log, config->policy, master->session);
    if (log_open(log, config->policy, &master->context, &master->privdrop, error))
        return log;
    free(log);
    return NULL;
}

static void master_reload(struct master *master)
{
    struct error error;
    master->reload_wanted = false;
    struct service_config *config = load_config(master, &error);
    struct audit_writer *log = config ? prepare_log(master, config, &error) : NULL;
    if (log)
        audit_file_close(
            &log->file); /* so that workers don't inherit it; it reopens on first use */
    if (!log || !apply_config(master, config, &error)) {
        master->pool.stats->failed_reloads++;
        free(log);
        config_free(config);
        outputs_print(master->outputs, "reload failed, so the old policy stays: %s", error.text);
        return;
    }
    outputs_set_audit_log(master->outputs, log);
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
            outputs_print(master->outputs, "%s", error.text);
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

/* Waits for the last records to be written, while the audit log takes any, until the drain's time
 * has passed once more or another signal comes. */
static void flush_audit_log(struct master *master)
{
    uint64_t moved = clock_ms(), deadline = moved + master->config->drain_ms;
    unsigned stop_requests = master->stop_requests;
    outputs_report_losses(master->outputs);
    for (uint64_t left, before = 0; (left = outputs_audit_backlog(master->outputs));
         before = left) {
        uint64_t now = clock_ms();
        if (left != before)
            moved = now;
        if (now - moved > (stop_requests > 1 ? GRACE_MS : AUDIT_STALL_MS) || now > deadline ||
            master->stop_requests > stop_requests)
            return;
        run_loop_once(master, now + 10);
    }
}

static bool open_loop(struct master *master, struct error *error)
{
    struct event_base *base = master->pool.base = event_base_new();
    master->timer = base ? evtimer_new(base, on_event, master) : NULL;
    master->tick = base ? event_new(base, -1, EV_PERSIST, on_tick, master) : NULL;
    const struct timeval tick = {.tv_usec = TICK_MS * 1000L};
    bool ready = master->timer && master->tick && event_add(master->tick, &tick) == 0 &&
                 signal(SIGPIPE, SIG_IGN) != SIG_ERR && signal(SIGCHLD, SIG_DFL) != SIG_ERR;
    for (size_t i = 0; ready && i < COUNT_OF(signals); i++) {
        master->signals[i] = evsignal_new(base, signals[i], on_event, master);
        ready = master->signals[i] && event_add(master->signals[i], NULL) == 0;
    }
    return ready || fail_errno(error, "can't set up the event loop");
}

static void raise_descriptor_limit(const struct master *master)
{
    fd_raise_limit();
    uint64_t possible = worker_capacity() * master->options->workers;
    if (master->config->policy->proxy.max_connections.value > possible)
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
    struct audit_writer *log = privdrop_apply(&master->privdrop, error)
                                   ? prepare_log(master, master->config, error)
                                   : NULL;
    if (!log)
        return false;
    outputs_set_audit_log(master->outputs, log);
    if (!apply_config(master, master->config, error))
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
        .console = {.note = on_console_note, .context = &master},
        .pool = {.context = &master,
                 .on_records = on_records,
                 .on_message = on_message,
                 .on_reaped = on_worker_exit,
                 .on_fork = on_fork},
    };
    master.pool.stats = stats_new(error);
    master.outputs = master.pool.stats ? outputs_new(options, master.pool.stats, error) : NULL;
    bool started = master.outputs && master_start(&master, error);
    while (started && !master.stop_requests) {
        if (master.reload_wanted)
            master_reload(&master);
        else
            run_loop_once(&master, respawn_missing(&master));
    }
    if (started)
        master_drain(&master);
    client_secrets_stop_renewal(master.renewals);
    worker_pool_kill_all(&master.pool);
    if (started)
        flush_audit_log(&master);
    outputs_free(master.outputs);
    close_loop(&master);
    listeners_close(&master.listeners);
    stats_free(master.pool.stats);
    config_free(master.config);
    return started;
}
