#include "proxy/service/worker.h"

#include "base/fd.h"
#include "base/text.h"
#include "proxy/dial/outbound.h"
#include "proxy/io/acceptor.h"
#include "proxy/service/logbook.h"
#include "proxy/service/outbox.h"
#include "proxy/service/platform.h"
#include "proxy/service/status.h"
#include "proxy/service/visitor.h"
#include "proxy/tls/tls.h"
#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

enum {
    ON_ORDER,
    ON_SIGTERM,
    ON_DEADLINE,
    EVENT_COUNT
};

struct worker {
    const struct worker_start *start;
    struct sink sink;
    struct lobby lobby;
    struct outbox *outbox;
    struct status *status;
    struct acceptor *acceptors[LISTENER_LIMIT];
    struct event *events[EVENT_COUNT];
    struct buffer line;
    bool ready, finishing, lingering, counting_down, time_up;
};

static void on_record(void *context, const struct record *record)
{
    struct worker *worker = context;
    const struct worker_start *start = worker->start;
    const struct client *client = settings_client(start->settings, record->client);
    if (client && record->finished)
        ledger_count(start->ledger, client->account, record);
    logbook_show(start->options, record);
    if (worker->line.failed)
        buffer_free(&worker->line);
    buffer_truncate(&worker->line, 0);
    if (logbook_format(&worker->line, &start->settings->policy->audit, start->session, record) &&
        (worker->line.failed || !outbox_add(worker->outbox, worker->line.data, worker->line.size)))
        start->ledger->lost_records++;
}

static void on_note(void *context, enum note_level level, const char *text)
{
    const struct worker *worker = context;
    bool repeated = !worker->ready && !worker->start->first;
    if (level == NOTE_DEBUG || (!repeated && !worker->start->options->quiet))
        logbook_say(worker->start->options, "%s", text);
}

static void finish(struct worker *worker)
{
    for (size_t i = 0; i < LISTENER_LIMIT; i++) {
        acceptor_free(worker->acceptors[i]);
        worker->acceptors[i] = NULL;
    }
    proxy_drain(worker->lobby.proxy);
    worker->finishing = true;
}

static void start_countdown(struct worker *worker)
{
    const struct timeval patience = {(time_t)(worker->start->settings->drain_ms / 1000), 0};
    if (!worker->counting_down)
        worker->time_up = evtimer_add(worker->events[ON_DEADLINE], &patience) != 0;
    worker->counting_down = true;
}

static void stop(struct worker *worker)
{
    start_countdown(worker);
    if (worker->status)
        status_draining(worker->status);
    finish(worker);
}

static void on_order(evutil_socket_t channel, short what, void *argument)
{
    (void)what;
    struct worker *worker = argument;
    char order = ORDER_STOP;
    ssize_t size = read(channel, &order, 1);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0)
        event_del(worker->events[ON_ORDER]);
    /* Its port must be free for the next master, or its requests go to the next workers. */
    if (worker->status && (size <= 0 || order == ORDER_RETIRE))
        status_stop_accepting(worker->status);
    worker->lingering = order == ORDER_LINGER && worker->status && !worker->finishing;
    if (order != ORDER_RETIRE) {
        stop(worker);
        worker->time_up |= order == ORDER_QUIT;
        return;
    }
    finish(worker);
    outbox_say(worker->outbox, WORKER_RETIRED);
}

static void on_signal_or_deadline(evutil_socket_t unused, short what, void *argument)
{
    (void)unused;
    struct worker *worker = argument;
    if (what & EV_SIGNAL)
        stop(worker);
    else
        worker->time_up = true;
}

static bool watch_events(struct worker *worker, struct error *error)
{
    struct event_base *base = worker->lobby.base;
    struct event **events = worker->events;
    sigset_t none;
    events[ON_ORDER] =
        event_new(base, worker->start->channel, EV_READ | EV_PERSIST, on_order, worker);
    events[ON_SIGTERM] = evsignal_new(base, SIGTERM, on_signal_or_deadline, worker);
    events[ON_DEADLINE] = evtimer_new(base, on_signal_or_deadline, worker);
    /* A terminal sends these two to every process, but they are the master's to act on. */
    bool done = signal(SIGHUP, SIG_IGN) != SIG_ERR && signal(SIGINT, SIG_IGN) != SIG_ERR &&
                events[ON_ORDER] && events[ON_SIGTERM] && events[ON_DEADLINE] &&
                event_add(events[ON_ORDER], NULL) == 0 &&
                event_add(events[ON_SIGTERM], NULL) == 0 && sigemptyset(&none) == 0 &&
                sigprocmask(SIG_SETMASK, &none, NULL) == 0;
    return done || fail_errno(error, "can't set up a worker's loop");
}

static bool open_lobby(struct worker *worker, struct error *error)
{
    const struct worker_start *start = worker->start;
    const struct settings *settings = start->settings;
    struct lobby *lobby = &worker->lobby;
    lobby->outbound = outbound_new(lobby->base, settings->policy, start->place, lobby->sink, error);
    if (!lobby->outbound)
        return false;
    for (size_t i = 0; i < start->listeners->count; i++) {
        const struct endpoint *own = &start->listeners->proxy[i].endpoint;
        outbound_avoid(lobby->outbound, &own->host.address, own->port);
    }
    for (const struct rulebook *book = settings->rulebooks; book; book = book->next)
        if (book->own &&
            !outbound_add_policy(lobby->outbound, &book->merged, book->name, start->place, error))
            return false;
    lobby->proxy = proxy_new_gated(lobby->base, &visitor_gate, lobby->sink, error);
    lobby->checker = lobby->proxy ? checker_new(lobby->base, settings, error) : NULL;
    if (!lobby->checker || !outbound_preload(lobby->outbound, error))
        return false;
    struct proxy_timeouts timeouts = PROXY_DEFAULT_TIMEOUTS;
    timeouts.handshake = settings->handshake_ms;
    timeouts.idle = settings->idle_ms;
    if (timeouts.keep_alive > timeouts.idle)
        timeouts.keep_alive = timeouts.idle;
    proxy_set_timeouts(lobby->proxy, timeouts);
    lobby->pumps = tls_pumps_new(lobby->base);
    if (lobby->pumps)
        tls_pumps_limit_stalls(lobby->pumps, settings->idle_ms);
    return lobby->pumps || fail_memory(error);
}

static bool take_listeners(struct worker *worker, struct error *error)
{
    const struct worker_start *start = worker->start;
    struct listeners *listeners = start->listeners;
    for (size_t i = 0; i < listeners->count; i++) {
        int fd = listener_take(&listeners->proxy[i], start->index);
        worker->acceptors[i] =
            acceptor_new(worker->lobby.base, fd, visitor_arrive, &worker->lobby, error);
        if (!worker->acceptors[i])
            return false;
    }
    int fd = listener_take(&listeners->metrics, start->index);
    listeners_close(listeners);
    if (fd >= 0)
        worker->status = status_new(worker->lobby.base, fd, start->ledger, start->settings, error);
    return fd < 0 || worker->status;
}

/* Once the last client has gone, what is still being flushed gets until the deadline. */
static bool is_done(struct worker *worker)
{
    const struct lobby *lobby = &worker->lobby;
    if (!worker->finishing || worker->lingering || !LIST_EMPTY(&lobby->visitors))
        return worker->time_up;
    start_countdown(worker);
    return worker->time_up || !(tls_pumps_count(lobby->pumps) || outbound_busy(lobby->outbound) ||
                                (worker->status && status_busy(worker->status)));
}

static bool serve(struct worker *worker, struct error *error)
{
    worker->ready = true;
    outbox_say(worker->outbox, WORKER_READY);
    while (!is_done(worker))
        if (event_base_loop(worker->lobby.base, EVLOOP_ONCE) < 0)
            return fail_errno(error, "a worker's loop failed");
    return true;
}

static void tear_down(struct worker *worker)
{
    struct lobby *lobby = &worker->lobby;
    for (size_t i = 0; i < LISTENER_LIMIT; i++)
        acceptor_free(worker->acceptors[i]);
    status_free(worker->status);
    proxy_free(lobby->proxy);
    visitor_dismiss_all(lobby);
    tls_pumps_free(lobby->pumps);
    checker_free(lobby->checker);
    if (lobby->outbound)
        outbound_free(lobby->outbound);
    outbox_free(worker->outbox);
    for (size_t i = 0; i < EVENT_COUNT; i++)
        if (worker->events[i])
            event_free(worker->events[i]);
    event_base_free(lobby->base);
    buffer_free(&worker->line);
}

bool worker_run(const struct worker_start *start, struct error *error)
{
    struct worker worker = {
        .start = start,
        .sink = {.record = on_record,
                 .note = on_note,
                 .context = &worker,
                 .strict = start->options->strict,
                 .debug = start->options->debug,
                 .wants_allowed = true},
        .lobby = {event_base_new(), start->settings, &worker.sink, start->ledger, start->seat},
    };
    if (!worker.lobby.base)
        return fail_errno(error, "can't make a worker's loop");
    worker.outbox = outbox_new(worker.lobby.base, start->channel);
    bool served = (worker.outbox || fail_memory(error)) && watch_events(&worker, error) &&
                  open_lobby(&worker, error) && take_listeners(&worker, error) &&
                  platform_confine(&worker.sink, error) && serve(&worker, error);
    tear_down(&worker);
    return served;
}
