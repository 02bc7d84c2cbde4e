#include "cli/ask/asker.h"

#include "base/clock.h"
#include "base/strvec.h"
#include "policy/suggest.h"
#include "policy/tools/allow.h"
#include <event2/event.h>
#include <string.h>
#include <sys/queue.h>

#define TICK_US 25000
#define MOST_WAITING 1024
/* A command must not be able to wear the user down. Each minute has a budget, and a question that
 * is refused costs far more of it than one that is granted. */
#define WINDOW_MS 60000
#define WINDOW_BUDGET 30
#define REFUSAL_COST 6

struct waiter {
    TAILQ_ENTRY(waiter) link;
    struct endpoint target;
    sink_answer *answer;
    void *argument;
    enum choice choice;
};

struct asker {
    const struct ruleset *ruleset;
    struct prompt *prompt;
    const struct sink *sink;
    struct event *tick;
    TAILQ_HEAD(, waiter) undecided, decided;
    size_t waiting;
    bool asking;
    struct endpoint current;
    struct strvec allowed, denied; /* hosts, as the user answered for the run */
    uint64_t window_began;
    unsigned spent;
    bool said_tired;
};

static void decide(struct asker *asker, struct waiter *waiter, enum choice choice)
{
    TAILQ_REMOVE(&asker->undecided, waiter, link);
    waiter->choice = choice;
    TAILQ_INSERT_TAIL(&asker->decided, waiter, link);
}

static enum choice recall(const struct asker *asker, const struct host *host)
{
    if (strvec_has(&asker->allowed, host->text))
        return CHOICE_RUN;
    return strvec_has(&asker->denied, host->text) ? CHOICE_DENY : CHOICE_NONE;
}

static bool is_current(const struct asker *asker, const struct waiter *waiter)
{
    return waiter->target.port == asker->current.port &&
           host_equal(&waiter->target.host, &asker->current.host);
}

static void store(const struct asker *asker, const char *host)
{
    struct allow_request request = {suggest_request(asker->ruleset), GRANT_DOMAIN, &host, 1};
    struct allow_result result = {0};
    struct error error;
    if (!allow_store(&asker->ruleset->context, &request, &result, &error))
        sink_warn(asker->sink, "%s is allowed for this run only: %s", host, error.text);
    else if (request.policy.template_name && !request.policy.settings)
        sink_warn(asker->sink, "%s is now allowed in %s, which a run with -t alone skips", host,
                  result.path);
    buffer_free(&result.report);
}

static void conclude(struct asker *asker, enum choice choice, bool answered)
{
    const char *host = asker->current.host.text;
    asker->asking = false;
    asker->spent += choice == CHOICE_DENY ? REFUSAL_COST : 1;
    if (answered && choice != CHOICE_ONCE)
        strvec_add(choice == CHOICE_DENY ? &asker->denied : &asker->allowed, host);
    if (choice == CHOICE_ALWAYS)
        store(asker, host);
    for (struct waiter *waiter = TAILQ_FIRST(&asker->undecided), *next; waiter; waiter = next) {
        next = TAILQ_NEXT(waiter, link);
        enum choice its = is_current(asker, waiter) ? choice : recall(asker, &waiter->target.host);
        if (its != CHOICE_NONE)
            decide(asker, waiter, its);
    }
}

static void poll_current(struct asker *asker)
{
    const struct waiter *waiter;
    bool wanted = false, answered;
    TAILQ_FOREACH(waiter, &asker->undecided, link)
    wanted |= is_current(asker, waiter);
    enum choice choice = prompt_poll(asker->prompt, wanted, &answered);
    if (choice == CHOICE_NONE)
        return;
    conclude(asker, choice, answered);
    /* After Ctrl-C or a long silence, the user wants no next question. */
    while (wanted && !answered && !TAILQ_EMPTY(&asker->undecided))
        decide(asker, TAILQ_FIRST(&asker->undecided), CHOICE_DENY);
}

static bool may_ask(struct asker *asker)
{
    uint64_t now = clock_ms();
    if (!asker->spent || now - asker->window_began > WINDOW_MS) {
        asker->window_began = now;
        asker->spent = 0;
    }
    if (asker->spent < WINDOW_BUDGET)
        return prompt_has_audience(asker->prompt);
    if (!asker->said_tired)
        sink_warn(asker->sink, "too many questions; for up to a minute, unlisted hosts are denied");
    asker->said_tired = true;
    return false;
}

static void begin_next(struct asker *asker)
{
    for (struct waiter *first; !asker->asking && (first = TAILQ_FIRST(&asker->undecided));) {
        asker->asking = may_ask(asker);
        asker->current = first->target;
        if (asker->asking)
            prompt_begin(asker->prompt, &first->target);
        else
            decide(asker, first, CHOICE_DENY);
    }
}

/* An answer may withdraw other waiters or add new ones, so each is taken off before its call. */
static void deliver(struct asker *asker)
{
    for (struct waiter *first; (first = TAILQ_FIRST(&asker->decided));) {
        struct waiter taken = *first;
        asker_withdraw(asker, first);
        taken.answer(taken.argument, taken.choice != CHOICE_DENY);
    }
}

static void on_tick(evutil_socket_t fd, short what, void *argument)
{
    struct asker *asker = argument;
    (void)fd, (void)what;
    if (asker->asking)
        poll_current(asker);
    begin_next(asker);
    deliver(asker);
    if (asker->asking || asker->waiting)
        event_add(asker->tick, &(struct timeval){.tv_usec = TICK_US});
}

struct asker *asker_new(struct event_base *base, const struct ruleset *ruleset,
                        struct prompt *prompt, const struct sink *sink)
{
    struct asker *asker = malloc(sizeof *asker);
    if (!asker)
        return NULL;
    *asker = (struct asker){ruleset, prompt, sink, evtimer_new(base, on_tick, asker)};
    TAILQ_INIT(&asker->undecided);
    TAILQ_INIT(&asker->decided);
    if (asker->tick)
        return asker;
    free(asker);
    return NULL;
}

void *asker_ask(struct asker *asker, const struct record *record, sink_answer *answer,
                void *argument)
{
    struct waiter new = {.target.port = record->port, .answer = answer, .argument = argument};
    struct error error;
    if (!record->host || !host_parse(&new.target.host, record->host, strlen(record->host), &error))
        return NULL;
    enum choice known = recall(asker, &new.target.host);
    if (known == CHOICE_NONE && (asker->waiting >= MOST_WAITING || !may_ask(asker)))
        return NULL;
    struct waiter *waiter = malloc(sizeof *waiter);
    if (!waiter)
        return NULL;
    *waiter = new;
    TAILQ_INSERT_TAIL(&asker->undecided, waiter, link);
    asker->waiting++;
    if (known != CHOICE_NONE)
        decide(asker, waiter, known);
    event_active(asker->tick, EV_TIMEOUT, 0);
    return waiter;
}

void asker_withdraw(struct asker *asker, void *handle)
{
    struct waiter *waiter = handle;
    if (waiter->choice == CHOICE_NONE)
        TAILQ_REMOVE(&asker->undecided, waiter, link);
    else
        TAILQ_REMOVE(&asker->decided, waiter, link);
    asker->waiting--;
    free(waiter);
}

/* Every connection has ended by now, and so withdrawn its question. */
void asker_free(struct asker *asker)
{
    if (!asker)
        return;
    event_free(asker->tick);
    strvec_free(&asker->allowed);
    strvec_free(&asker->denied);
    free(asker);
}
