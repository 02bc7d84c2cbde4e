#include "proxy/service/worker.h"

#include "base/async_writer.h"
#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "base/heap.h"
#include "proxy/dial/outbound.h"
#include "proxy/io/acceptor.h"
#include "proxy/packages/firewall.h"
#include "proxy/service/client_conn.h"
#include "proxy/service/client_secrets.h"
#include "proxy/service/log.h"
#include "proxy/service/metrics_server.h"
#include "proxy/service/platform.h"
#include "proxy/session.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define MAX_QUEUED_BYTES ((size_t)16 << 20)
#define WARNING_INTERVAL_MS 60000
#define RESERVED_FDS 32767
#define OWN_FDS 48 /* listeners, scrapes, the resolver's sockets and the loop's own */

enum {
    ON_COMMAND,
    ON_SIGTERM,
    ON_DEADLINE,
    ON_HEARTBEAT,
    EVENT_COUNT
};

struct worker_loop {
    const struct worker_start *start;
    struct sink sink;
    struct frontend frontend;
    struct audit_writer audit;
    struct async_writer *to_master;
    struct metrics_server *metrics;
    struct acceptor *acceptors[LISTENER_LIMIT];
    struct event *events[EVENT_COUNT];
    struct buffer line;
    struct secret_inbox inbox;
    uint64_t capacity, next_warning_ms;
    uint64_t peak; /* the most connections since the heap was trimmed */
    bool full;     /* the acceptors are held */
    bool ready, draining, lingering, counting_down, time_up;
};

static struct buffer *empty_line(struct worker_loop *worker)
{
    if (worker->line.failed)
        buffer_free(&worker->line);
    buffer_truncate(&worker->line, 0);
    return &worker->line;
}

/* Messages may fill only half of the queue, so that they can't crowd out audit records. */
static void send_message(struct worker_loop *worker)
{
    if (async_writer_backlog(worker->to_master) > MAX_QUEUED_BYTES / 2 ||
        !async_writer_put(worker->to_master, &worker->line))
        worker->start->stats->lost_messages++;
}

static void on_record(void *context, const struct record *record)
{
    struct worker_loop *worker = context;
    const struct worker_start *start = worker->start;
    const struct client *client = config_client(start->config, record->client);
    if (record->notice) {
        if (client && record->notice == NOTICE_PACKAGE)
            stats_count_package(start->stats, client->stats_index, record);
        return;
    }
    if (client && record->finished)
        stats_count(start->stats, client->stats_index, record);
    if (log_format_record(start->options, record, empty_line(worker)))
        send_message(worker);
    if (!audit_writer_format(&worker->audit, record, empty_line(worker)))
        return;
    if (async_writer_put(worker->to_master, &worker->line))
        start->stats->by_slot[start->slot].records++;
    else
        start->stats->lost_records++;
}

static void on_note(void *context, enum note_level level, const char *text)
{
    struct worker_loop *worker = context;
    bool repeated = !worker->ready && !worker->start->first;
    if (level != NOTE_DEBUG && (repeated || worker->start->options->quiet))
        return;
    log_format_message(worker->start->options, text, empty_line(worker));
    send_message(worker);
}

/* A connection takes two descriptors. An eighth is left for splice's pipes and for racing
 * connection attempts. */
uint64_t worker_capacity(void)
{
    uint64_t limit = fd_limit();
    if (!limit || limit > INT32_MAX)
        limit = INT32_MAX;
    uint64_t usable = limit - limit / 8;
    return usable >= OWN_FDS + 2 ? (usable - OWN_FDS) / 2 : 1;
}

static uint64_t open_connections(const struct worker_loop *worker)
{
    return worker->start->stats->slots[worker->start->slot][STATS_OVERALL];
}

/* Accepts a connection only if there is also a descriptor for its server. Otherwise a burst would
 * take them all, and every dial would fail. */
static void hold_or_release_acceptors(struct worker_loop *worker)
{
    if (worker->full == (open_connections(worker) >= worker->capacity))
        return;
    worker->full = !worker->full;
    for (size_t i = 0; i < LISTENER_LIMIT; i++)
        if (worker->acceptors[i])
            acceptor_hold(worker->acceptors[i], worker->full);
    if (!worker->full || clock_ms() < worker->next_warning_ms)
        return;
    worker->next_warning_ms = clock_ms() + WARNING_INTERVAL_MS;
    sink_warn(&worker->sink,
              "a worker has descriptors for only %llu connections, so new ones wait; raise the "
              "limit on open files, or add workers",
              (unsigned long long)worker->capacity);
}

static void on_accepted(void *argument, int fd, const struct sockaddr *peer)
{
    struct worker_loop *worker = argument;
    client_conn_accept(&worker->frontend, fd, peer);
    if (worker->peak < open_connections(worker))
        worker->peak = open_connections(worker);
    hold_or_release_acceptors(worker);
}

/* Trimming walks the heap, so it waits until half of the connections have gone. */
static void trim_after_burst(struct worker_loop *worker)
{
    if (open_connections(worker) > worker->peak / 2)
        return;
    worker->peak = open_connections(worker);
    heap_trim();
}

static void on_heartbeat(evutil_socket_t unused, short what, void *argument)
{
    (void)unused;
    (void)what;
    struct worker_loop *worker = argument;
    worker->start->stats->by_slot[worker->start->slot].heartbeats++;
    trim_after_burst(worker);
}

static void stop_accepting(struct worker_loop *worker)
{
    for (size_t i = 0; i < LISTENER_LIMIT; i++) {
        acceptor_free(worker->acceptors[i]);
        worker->acceptors[i] = NULL;
    }
    proxy_drain(worker->frontend.proxy);
    worker->draining = true;
}

static void start_countdown(struct worker_loop *worker)
{
    const struct timeval timeout = {(time_t)(worker->start->config->drain_ms / 1000), 0};
    if (!worker->counting_down)
        worker->time_up = evtimer_add(worker->events[ON_DEADLINE], &timeout) != 0;
    worker->counting_down = true;
}

static void begin_shutdown(struct worker_loop *worker)
{
    start_countdown(worker);
    if (worker->metrics)
        metrics_server_draining(worker->metrics);
    stop_accepting(worker);
}

static void on_command(evutil_socket_t channel, short what, void *argument)
{
    (void)what;
    struct worker_loop *worker = argument;
    char command = WORKER_CMD_STOP;
    if (worker->inbox.open) {
        client_secrets_receive(&worker->inbox, channel, worker->start->config, &worker->sink);
        return;
    }
    ssize_t size = read(channel, &command, 1);
    worker->inbox.open = command == WORKER_CMD_SECRET;
    if (worker->inbox.open || (size < 0 && (errno == EAGAIN || errno == EINTR)))
        return;
    if (size <= 0)
        event_del(worker->events[ON_COMMAND]);
    /* Release the metrics port, to the next master if this one has gone, or to the new workers
     * after a reload. */
    if (worker->metrics && (size <= 0 || command == WORKER_CMD_RETIRE))
        metrics_server_stop_accepting(worker->metrics);
    worker->lingering = command == WORKER_CMD_LINGER && worker->metrics && !worker->draining;
    if (command != WORKER_CMD_RETIRE) {
        begin_shutdown(worker);
        worker->time_up |= command == WORKER_CMD_QUIT;
        return;
    }
    stop_accepting(worker);
    if (!async_writer_force(worker->to_master, WORKER_RETIRED))
        return; /* the master stops waiting for it after a while */
}

static void on_signal_or_deadline(evutil_socket_t unused, short what, void *argument)
{
    (void)unused;
    struct worker_loop *worker = argument;
    if (what & EV_SIGNAL)
        begin_shutdown(worker);
    else
        worker->time_up = true;
}

static bool watch_events(struct worker_loop *worker, struct error *error)
{
    struct event_base *base = worker->frontend.base;
    struct event **events = worker->events;
    const struct timeval beat = {.tv_sec = WORKER_HEARTBEAT_MS / 1000};
    sigset_t none;
    events[ON_HEARTBEAT] = event_new(base, -1, EV_PERSIST, on_heartbeat, worker);
    events[ON_COMMAND] =
        event_new(base, worker->start->channel, EV_READ | EV_PERSIST, on_command, worker);
    events[ON_SIGTERM] = evsignal_new(base, SIGTERM, on_signal_or_deadline, worker);
    events[ON_DEADLINE] = evtimer_new(base, on_signal_or_deadline, worker);
    /* A terminal sends SIGHUP and SIGINT to the whole process group. Only the master acts on
     * them. */
    bool done = signal(SIGHUP, SIG_IGN) != SIG_ERR && signal(SIGINT, SIG_IGN) != SIG_ERR &&
                events[ON_COMMAND] && events[ON_SIGTERM] && events[ON_DEADLINE] &&
                events[ON_HEARTBEAT] && event_add(events[ON_HEARTBEAT], &beat) == 0 &&
                event_add(events[ON_COMMAND], NULL) == 0 &&
                event_add(events[ON_SIGTERM], NULL) == 0 && sigemptyset(&none) == 0 &&
                sigprocmask(SIG_SETMASK, &none, NULL) == 0;
    return done || fail_errno(error, "can't set up a worker's loop");
}

static bool open_frontend(struct worker_loop *worker, struct error *error)
{
    const struct worker_start *start = worker->start;
    const struct service_config *config = start->config;
    struct frontend *frontend = &worker->frontend;
    frontend->outbound =
        outbound_new(frontend->base, config->policy, start->context, frontend->sink, error);
    if (!frontend->outbound)
        return false;
    for (size_t i = 0; i < start->listeners->count; i++) {
        const struct endpoint *own = &start->listeners->proxy[i].endpoint;
        outbound_avoid(frontend->outbound, &own->host.address, own->port);
    }
    for (const struct client_policy *entry = config->loaded_policies; entry; entry = entry->next)
        if (entry->own && !outbound_add_policy(frontend->outbound, &entry->merged, entry->name,
                                               start->context, error))
            return false;
    frontend->peers = peers_new(config, start->options->workers, worker->capacity);
    if (!frontend->peers)
        return fail_memory(error);
    frontend->proxy =
        proxy_new_shared(frontend->base, &client_conn_auth_ops, frontend->sink, error);
    frontend->auth = frontend->proxy ? auth_new(frontend->base, config, error) : NULL;
    if (!frontend->auth || !outbound_preload(frontend->outbound, error) ||
        !proxy_take_firewall(frontend->proxy,
                             package_firewall_share(frontend->base, &config->malware, error)))
        return false;
    if (config->issuer && (!proxy_set_issuer(frontend->proxy, config->issuer, error) ||
                           !outbound_set_roots(frontend->outbound, config->roots, error)))
        return false;
    struct proxy_timeouts timeouts = PROXY_DEFAULT_TIMEOUTS;
    timeouts.handshake = config->handshake_ms;
    timeouts.idle = config->idle_ms;
    if (timeouts.keep_alive > timeouts.idle)
        timeouts.keep_alive = timeouts.idle;
    proxy_set_timeouts(frontend->proxy, timeouts);
    return true;
}

/* The writer gets a copy of the channel, because the master kills a worker whose channel closes.
 * The copy has a high number so that the descriptor table grows now: once a process has two
 * threads, Linux stalls it for several milliseconds each time that the table doubles. */
static bool open_log(struct worker_loop *worker, struct error *error)
{
    const struct worker_start *start = worker->start;
    uint64_t last = fd_limit() - 1;
    int fd = fcntl(start->channel, F_DUPFD_CLOEXEC, last < RESERVED_FDS ? (int)last : RESERVED_FDS);
    if (fd < 0)
        fd = fcntl(start->channel, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return fail_errno(error, "can't copy a worker's channel");
    audit_writer_init_service(&worker->audit, start->config->policy, start->session);
    worker->to_master = async_writer_new(fd, MAX_QUEUED_BYTES, ASYNC_BATCHES);
    if (!worker->to_master)
        return fail_memory(error);
    async_writer_suspend(
        worker->to_master); /* so that a warning can't start an unconfined thread */
    return true;
}

static bool take_listeners(struct worker_loop *worker, struct error *error)
{
    const struct worker_start *start = worker->start;
    struct listeners *listeners = start->listeners;
    for (size_t i = 0; i < listeners->count; i++) {
        int fd = listener_take(&listeners->proxy[i], start->index);
        worker->acceptors[i] = acceptor_new(worker->frontend.base, fd, on_accepted, worker, error);
        if (!worker->acceptors[i])
            return false;
    }
    int fd = listener_take(&listeners->metrics, start->index);
    listeners_close(listeners);
    if (fd >= 0)
        worker->metrics =
            metrics_server_new(worker->frontend.base, fd, start->stats, start->config, error);
    return fd < 0 || worker->metrics;
}

/* After the last client has gone, a scrape of the metrics has until the drain deadline. */
static bool worker_is_done(struct worker_loop *worker)
{
    const struct frontend *frontend = &worker->frontend;
    if (!worker->draining || worker->lingering || !LIST_EMPTY(&frontend->conns))
        return worker->time_up;
    start_countdown(worker);
    return worker->time_up || !(worker->metrics && metrics_server_busy(worker->metrics));
}

static bool worker_serve(struct worker_loop *worker, struct error *error)
{
    /* This starts the writer's thread. It must come after platform_confine, which confines only the
     * calling thread and those that it starts later. */
    async_writer_resume(worker->to_master);
    if (!async_writer_force(worker->to_master, WORKER_READY))
        return fail(error, "can't start a worker's thread; raise the limit on processes");
    worker->ready = true;
    while (!worker_is_done(worker)) {
        if (event_base_loop(worker->frontend.base, EVLOOP_ONCE) < 0)
            return fail_errno(error, "a worker's loop failed");
        hold_or_release_acceptors(worker);
        stats_set_pipes(worker->start->stats, worker->start->slot,
                        pipe_pool_count(&worker->frontend.proxy->streams.pipes));
    }
    return true;
}

static void worker_tear_down(struct worker_loop *worker)
{
    struct frontend *frontend = &worker->frontend;
    for (size_t i = 0; i < LISTENER_LIMIT; i++)
        acceptor_free(worker->acceptors[i]);
    metrics_server_free(worker->metrics);
    proxy_free(frontend->proxy);
    client_conn_close_all(frontend);
    auth_free(frontend->auth);
    peers_free(frontend->peers);
    if (frontend->outbound)
        outbound_free(frontend->outbound);
    while (worker->ready && !async_writer_drain(worker->to_master))
        continue; /* until the master has taken every record, or has gone */
    async_writer_free(worker->to_master);
    for (size_t i = 0; i < EVENT_COUNT; i++)
        event_release(&worker->events[i]);
    event_base_free(frontend->base);
    buffer_free(&worker->line);
}

bool worker_run(const struct worker_start *start, struct error *error)
{
    struct worker_loop worker = {
        .start = start,
        .capacity = worker_capacity(),
        .sink = {.record = on_record,
                 .note = on_note,
                 .context = &worker,
                 .strict = start->options->strict,
                 .debug = start->options->debug,
                 .wants_allowed = true},
        .frontend = {event_base_new(), start->config, &worker.sink, start->stats, start->slot},
    };
    if (!worker.frontend.base)
        return fail_errno(error, "can't make a worker's loop");
    bool served = open_log(&worker, error) && watch_events(&worker, error) &&
                  open_frontend(&worker, error) && take_listeners(&worker, error) &&
                  platform_confine(&worker.sink, error) && worker_serve(&worker, error);
    worker_tear_down(&worker);
    return served;
}
