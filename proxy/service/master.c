/* The master. Callbacks only take notes; the steps that fork run between turns of the loop. */
#include "base/clock.h"
#include "cli/trust_gate.h"
#include "launcher/descriptors.h"
#include "policy/audit/record_text.h"
#include "policy/fs/fs_rules.h"
#include "policy/trust/risk.h"
#include "proxy/service/account.h"
#include "proxy/service/crew.h"
#include "proxy/service/logbook.h"
#include "proxy/service/service.h"
#include <event2/event.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    START_MS = 30000,
    RETIRE_MS = 2000,
    REHIRE_MS = 500, /* so that a worker that dies at once doesn't make the master spin */
    GRACE_MS = 2000, /* past the workers' own deadline */
};

static const int signals[] = {SIGHUP, SIGTERM, SIGINT};

struct master {
    const struct service_options *options;
    struct place place;
    struct sink sink;
    struct settings *settings;
    struct listeners listeners;
    struct user_account account;
    struct logbook logbook;
    char session[AUDIT_SESSION_SIZE];
    struct crew crew;
    struct event *signals[COUNT_OF(signals)], *alarm;
    unsigned generation, last_generation;
    uint64_t rehire_at;
    bool reload_wanted;
    unsigned stop_requests;
};

static void on_note(void *context, enum note_level level, const char *text)
{
    const struct master *master = context;
    if (level == NOTE_DEBUG || !master->options->quiet)
        logbook_say(master->options, "%s", text);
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
    master->crew.ledger->lost_records += logbook_write(&master->logbook, lines, size);
}

static void on_end(void *context, const struct member *member, int status)
{
    const struct master *master = context;
    bool expected = member->state != MEMBER_SERVING || master->stop_requests;
    if (WIFSIGNALED(status) && (!expected || WTERMSIG(status) != SIGKILL))
        logbook_say(master->options, "worker %d was killed by signal %d", (int)member->pid,
                    WTERMSIG(status));
    else if (!expected)
        logbook_say(master->options, "worker %d ended with status %d", (int)member->pid,
                    WEXITSTATUS(status));
    master->crew.ledger->restarts += !expected;
}

static void close_loop_and_log(void *context)
{
    struct master *master = context;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (master->signals[i])
            event_free(master->signals[i]);
    if (master->alarm)
        event_free(master->alarm);
    if (master->crew.base)
        event_base_free(master->crew.base);
    logbook_close(&master->logbook);
}

/* Runs the loop until something happens. False if `deadline`, unless it is 0, has passed. */
static bool turn(struct master *master, uint64_t deadline)
{
    uint64_t now = clock_ms(), ms = deadline - now;
    const struct timeval delay = {(time_t)(ms / 1000), (suseconds_t)(ms % 1000 * 1000)};
    if (deadline && (now >= deadline || evtimer_add(master->alarm, &delay) != 0))
        return false;
    return event_base_loop(master->crew.base, EVLOOP_ONCE) == 0;
}

static bool hire(struct master *master, const struct settings *settings, unsigned generation,
                 unsigned index, struct error *error)
{
    const struct worker_start start = {
        .options = master->options,
        .settings = settings,
        .place = &master->place,
        .listeners = &master->listeners,
        .ledger = master->crew.ledger,
        .session = master->session,
        .index = index,
        .first = generation != master->generation && index == 0,
    };
    return crew_hire(&master->crew, start, generation, error);
}

/* One at a time, so that a fault that all would meet is told once. */
static bool hire_all(struct master *master, const struct settings *settings, unsigned generation,
                     struct error *error)
{
    uint64_t deadline = clock_ms() + START_MS;
    for (unsigned index = 0; index < master->options->workers; index++) {
        if (!hire(master, settings, generation, index, error))
            return false;
        while (crew_count(&master->crew, generation, MEMBER_STARTING) && turn(master, deadline))
            continue;
        if (crew_count(&master->crew, generation, MEMBER_SERVING) <= index)
            return fail(error, "a worker could not start");
    }
    return true;
}

static void retire(struct master *master, unsigned generation)
{
    uint64_t deadline = clock_ms() + RETIRE_MS;
    crew_order(&master->crew, generation, ORDER_RETIRE);
    while (crew_count(&master->crew, generation, MEMBER_TOLD) && turn(master, deadline))
        continue;
}

/* Puts workers with these settings in the place of any others. */
static bool take_effect(struct master *master, struct settings *settings, struct error *error)
{
    unsigned generation = ++master->last_generation, before = master->generation;
    if (!ledger_open_accounts(master->crew.ledger, settings, before ? master->settings : NULL,
                              error))
        return false;
    bool hired = hire_all(master, settings, generation, error);
    if (before || !hired)
        retire(master, hired ? before : generation);
    if (hired)
        master->generation = generation;
    return hired;
}

/* With no policy named, the service takes the project's, as a run does. */
static bool check_trust(const struct master *master, const struct settings *settings,
                        struct error *error)
{
    struct policy *policy = settings->policy;
    const struct place *place = &master->place;
    if (!risk_project(policy))
        return true;
    const struct plan plan = {*place, policy, .filesystem = fs_rules_build(policy, place, error),
                              .client_policies = settings->client_policies};
    if (!plan.filesystem)
        return false;
    bool trusted = trust_gate(&plan, master->options->quiet ? TRUST_QUIET : TRUST_WARN, error);
    fs_rules_free(plan.filesystem);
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

static struct settings *load(const struct master *master, struct error *error)
{
    struct settings *settings =
        settings_load(&master->options->request, &master->place, &master->sink, error);
    if (settings && check_trust(master, settings, error) &&
        check_exposure(master, settings->policy, error))
        return settings;
    settings_free(settings);
    return NULL;
}

static bool open_log(const struct master *master, const struct settings *settings,
                     struct logbook *logbook, struct error *error)
{
    return logbook_open(logbook, master->options, settings->policy, &master->place,
                        &master->account, error);
}

static void reload(struct master *master)
{
    struct error error;
    struct logbook logbook = {0};
    master->reload_wanted = false;
    struct settings *settings = load(master, &error);
    bool usable = settings && open_log(master, settings, &logbook, &error);
    logbook_close(&logbook); /* or the workers would inherit it; it opens again on first use */
    if (!usable || !take_effect(master, settings, &error)) {
        master->crew.ledger->failed_reloads++;
        settings_free(settings);
        logbook_say(master->options, "reload failed, so the old policy stays: %s", error.text);
        return;
    }
    logbook_close(&master->logbook);
    master->logbook = logbook;
    settings_free(master->settings);
    master->settings = settings;
    master->crew.ledger->reloads++;
    sink_warn(&master->sink, "reloaded");
}

/* Returns when to try again, or 0 if no worker is missing. */
static uint64_t replace_the_dead(struct master *master)
{
    struct error error;
    bool due = clock_ms() >= master->rehire_at, missing = false;
    for (unsigned index = 0; index < master->options->workers; index++) {
        if (crew_has(&master->crew, master->generation, index))
            continue;
        missing = true;
        if (due && !hire(master, master->settings, master->generation, index, &error))
            logbook_say(master->options, "%s", error.text);
    }
    if (missing && due)
        master->rehire_at = clock_ms() + REHIRE_MS;
    return missing ? master->rehire_at : 0;
}

/* Workers from before a reload have given up the metrics port, so the present ones outstay them. A
 * second request to stop ends the wait. */
static void drain(struct master *master)
{
    struct crew *crew = &master->crew;
    uint64_t deadline = clock_ms() + master->settings->drain_ms + GRACE_MS;
    listeners_close(&master->listeners);
    crew_order(crew, 0, ORDER_LINGER);
    while (crew_has_older(crew, master->generation) && master->stop_requests < 2 &&
           turn(master, deadline))
        continue;
    crew_order(crew, 0, ORDER_STOP);
    while (!LIST_EMPTY(&crew->members) && master->stop_requests < 2 && turn(master, deadline))
        continue;
    crew_order(crew, 0, ORDER_QUIT);
    deadline = clock_ms() + GRACE_MS;
    while (!LIST_EMPTY(&crew->members) && turn(master, deadline))
        continue;
}

static bool open_loop(struct master *master, struct error *error)
{
    struct event_base *base = master->crew.base = event_base_new();
    master->alarm = base ? evtimer_new(base, on_event, master) : NULL;
    bool ready =
        master->alarm && signal(SIGPIPE, SIG_IGN) != SIG_ERR && signal(SIGCHLD, SIG_DFL) != SIG_ERR;
    for (size_t i = 0; ready && i < COUNT_OF(signals); i++) {
        master->signals[i] = evsignal_new(base, signals[i], on_event, master);
        ready = master->signals[i] && event_add(master->signals[i], NULL) == 0;
    }
    return ready || fail_errno(error, "can't set up the event loop");
}

static void raise_descriptor_limit(const struct master *master)
{
    descriptors_raise_limit();
    uint64_t limit = descriptors_limit();
    uint64_t possible = (limit < INT32_MAX ? limit : INT32_MAX) / 2 * master->options->workers;
    if (limit && master->settings->policy->proxy.max_connections.value > possible)
        sink_warn(&master->sink,
                  "the limit on open files leaves room for about %llu connections, fewer than "
                  "proxy.maxConnections; raise it, or add workers",
                  (unsigned long long)possible);
}

static void announce(const struct master *master, const char *what, const struct listener *listener)
{
    char text[ENDPOINT_TEXT_SIZE];
    endpoint_format(&listener->endpoint, text);
    if (listener->socket_count)
        sink_warn(&master->sink, "%s on %s", what, text);
}

static bool start(struct master *master, struct error *error)
{
    if (!listeners_parse(&master->listeners, master->options, error) ||
        !place_init(&master->place, NULL, NULL, error) || !open_loop(master, error))
        return false;
    master->settings = load(master, error);
    if (!master->settings ||
        !account_find(&master->account, &master->settings->policy->proxy, &master->sink, error) ||
        !listeners_bind(&master->listeners, master->options, error))
        return false;
    raise_descriptor_limit(master);
    audit_new_session(master->session);
    logbook_prepare(&master->settings->policy->audit, &master->account);
    master->crew.ledger = ledger_new(error);
    if (!master->crew.ledger || !account_become(&master->account, error) ||
        !open_log(master, master->settings, &master->logbook, error) ||
        !take_effect(master, master->settings, error))
        return false;
    announce(master, "metrics", &master->listeners.metrics);
    for (size_t i = 0; i < master->listeners.count; i++)
        announce(master, "listening", &master->listeners.proxy[i]);
    return true;
}

bool service_run(const struct service_options *options, struct error *error)
{
    struct master master = {
        .options = options,
        .sink = {.note = on_note, .context = &master, .debug = options->debug},
        .crew = {.context = &master,
                 .on_records = on_records,
                 .on_end = on_end,
                 .on_fork = close_loop_and_log},
    };
    bool started = start(&master, error);
    while (started && !master.stop_requests) {
        if (master.reload_wanted)
            reload(&master);
        else
            turn(&master, replace_the_dead(&master));
    }
    if (started)
        drain(&master);
    crew_disband(&master.crew);
    close_loop_and_log(&master);
    listeners_close(&master.listeners);
    ledger_free(master.crew.ledger);
    settings_free(master.settings);
    return started;
}
