#include "cli/ask/approval_queue.h"

#include "base/clock.h"
#include "base/strvec.h"
#include "base/text.h"
#include "policy/suggest.h"
#include "policy/tools/allow.h"
#include <event2/event.h>
#include <string.h>
#include <sys/queue.h>

#define TICK_US 25000
#define MAX_WAITING 1024
/* A command must not be able to cause prompt fatigue. Each minute has a budget for questions, and
 * one that the user refuses costs far more of it than one that they grant. */
#define WINDOW_MS 60000
#define WINDOW_BUDGET 30
#define REFUSAL_COST 6

struct approval_waiter {
    TAILQ_ENTRY(approval_waiter) link;
    struct question question;
    char *topic;
    sink_answer *answer;
    void *argument;
    enum choice choice;
};

struct approval_queue {
    const struct ruleset *ruleset;
    struct prompt *prompt;
    const struct sink *sink;
    struct event *tick;
    TAILQ_HEAD(, approval_waiter) undecided, decided;
    size_t waiting;
    bool asking;
    struct question current;
    struct buffer current_topic;
    struct strvec allowed, denied; /* topics that the user has decided on for this run */
    uint64_t window_began;
    unsigned spent;
    bool warned_of_budget;
};

static void decide_waiter(struct approval_queue *approvals, struct approval_waiter *waiter,
                          enum choice choice)
{
    TAILQ_REMOVE(&approvals->undecided, waiter, link);
    waiter->choice = choice;
    TAILQ_INSERT_TAIL(&approvals->decided, waiter, link);
}

static bool has_topic(const struct strvec *answered, const char *topic)
{
    for (size_t i = 0; i < answered->count; i++)
        if (question_topic_covers(answered->items[i], topic))
            return true;
    return false;
}

static enum choice remembered_choice(const struct approval_queue *approvals, const char *topic)
{
    if (has_topic(&approvals->denied, topic))
        return CHOICE_DENY;
    return has_topic(&approvals->allowed, topic) ? CHOICE_RUN : CHOICE_NONE;
}

/* A host's topic leaves out the port, which its subject has. */
static bool is_current(const struct approval_queue *approvals, const struct approval_waiter *waiter)
{
    return text_equal(waiter->topic, buffer_text(&approvals->current_topic)) &&
           text_equal(waiter->question.subject, approvals->current.subject);
}

static void store_grant(const struct approval_queue *approvals)
{
    const char *value = approvals->current.value;
    struct allow_request request = {suggest_request(approvals->ruleset), approvals->current.grant,
                                    &value, 1};
    struct allow_result result = {0};
    struct error error;
    if (!allow_store(&approvals->ruleset->context, &request, &result, &error))
        sink_warn(approvals->sink, "%s is allowed for this run only: %s", value, error.text);
    else if (request.policy.template_name && !request.policy.settings)
        sink_warn(approvals->sink, "%s is now allowed in %s, which a run with -t alone skips",
                  value, result.path);
    buffer_free(&result.report);
}

static void finish_question(struct approval_queue *approvals, enum choice choice, bool answered)
{
    approvals->asking = false;
    approvals->spent += choice == CHOICE_DENY ? REFUSAL_COST : 1;
    if (answered && choice != CHOICE_ONCE)
        strvec_add(choice == CHOICE_DENY ? &approvals->denied : &approvals->allowed,
                   buffer_text(&approvals->current_topic));
    if (choice == CHOICE_ALWAYS && question_offers_always(&approvals->current))
        store_grant(approvals);
    for (struct approval_waiter *waiter = TAILQ_FIRST(&approvals->undecided), *next; waiter;
         waiter = next) {
        next = TAILQ_NEXT(waiter, link);
        enum choice its_choice =
            is_current(approvals, waiter) ? choice : remembered_choice(approvals, waiter->topic);
        if (its_choice != CHOICE_NONE)
            decide_waiter(approvals, waiter, its_choice);
    }
}

static void poll_current(struct approval_queue *approvals)
{
    const struct approval_waiter *waiter;
    bool wanted = false, answered;
    TAILQ_FOREACH(waiter, &approvals->undecided, link)
    wanted |= is_current(approvals, waiter);
    enum choice choice = prompt_poll(approvals->prompt, wanted, &answered);
    if (choice == CHOICE_NONE)
        return;
    finish_question(approvals, choice, answered);
    /* After Ctrl-C or a timeout, deny everything that is queued instead of asking again. */
    while (wanted && !answered && !TAILQ_EMPTY(&approvals->undecided))
        decide_waiter(approvals, TAILQ_FIRST(&approvals->undecided), CHOICE_DENY);
}

static bool may_ask(struct approval_queue *approvals)
{
    uint64_t now = clock_ms();
    if (!approvals->spent || now - approvals->window_began > WINDOW_MS) {
        approvals->window_began = now;
        approvals->spent = 0;
    }
    if (approvals->spent < WINDOW_BUDGET)
        return prompt_has_user(approvals->prompt);
    if (!approvals->warned_of_budget)
        sink_warn(approvals->sink,
                  "too many questions; for up to a minute, what would be asked about is denied");
    approvals->warned_of_budget = true;
    return false;
}

static void begin_next(struct approval_queue *approvals)
{
    for (struct approval_waiter *first;
         !approvals->asking && (first = TAILQ_FIRST(&approvals->undecided));) {
        approvals->asking = may_ask(approvals);
        approvals->current = first->question;
        buffer_truncate(&approvals->current_topic, 0);
        buffer_add_text(&approvals->current_topic, first->topic);
        approvals->asking &= !approvals->current_topic.failed;
        if (approvals->asking)
            prompt_begin(approvals->prompt, &approvals->current);
        else
            decide_waiter(approvals, first, CHOICE_DENY);
    }
}

/* A callback may withdraw other waiters or add new ones, so each is unlinked before it is
 * called. */
static void deliver_answers(struct approval_queue *approvals)
{
    for (struct approval_waiter *first; (first = TAILQ_FIRST(&approvals->decided));) {
        struct approval_waiter taken = *first;
        approval_queue_withdraw(approvals, first);
        taken.answer(taken.argument, taken.choice != CHOICE_DENY);
    }
}

static void on_tick(evutil_socket_t fd, short what, void *argument)
{
    struct approval_queue *approvals = argument;
    (void)fd, (void)what;
    if (approvals->asking)
        poll_current(approvals);
    begin_next(approvals);
    deliver_answers(approvals);
    if (approvals->asking || approvals->waiting)
        event_add(approvals->tick, &(struct timeval){.tv_usec = TICK_US});
}

struct approval_queue *approval_queue_new(struct event_base *base, const struct ruleset *ruleset,
                                          struct prompt *prompt, const struct sink *sink)
{
    struct approval_queue *approvals = malloc(sizeof *approvals);
    if (!approvals)
        return NULL;
    *approvals =
        (struct approval_queue){ruleset, prompt, sink, evtimer_new(base, on_tick, approvals)};
    TAILQ_INIT(&approvals->undecided);
    TAILQ_INIT(&approvals->decided);
    if (approvals->tick)
        return approvals;
    free(approvals);
    return NULL;
}

void *approval_queue_ask(struct approval_queue *approvals, const struct record *record,
                         sink_answer *answer, void *argument)
{
    struct approval_waiter new = {.answer = answer, .argument = argument};
    AUTO_BUFFER struct buffer topic = {0};
    if (!question_of_record(&new.question, approvals->ruleset, record))
        return NULL;
    question_add_topic(&new.question, record, &topic);
    if (topic.failed)
        return NULL;
    enum choice known = remembered_choice(approvals, buffer_text(&topic));
    if (known == CHOICE_NONE && (approvals->waiting >= MAX_WAITING || !may_ask(approvals)))
        return NULL;
    struct approval_waiter *waiter = malloc(sizeof *waiter);
    if (!waiter)
        return NULL;
    *waiter = new;
    waiter->topic = buffer_take(&topic);
    TAILQ_INSERT_TAIL(&approvals->undecided, waiter, link);
    approvals->waiting++;
    if (known != CHOICE_NONE)
        decide_waiter(approvals, waiter, known);
    event_active(approvals->tick, EV_TIMEOUT, 0);
    return waiter;
}

void approval_queue_withdraw(struct approval_queue *approvals, void *handle)
{
    struct approval_waiter *waiter = handle;
    if (waiter->choice == CHOICE_NONE)
        TAILQ_REMOVE(&approvals->undecided, waiter, link);
    else
        TAILQ_REMOVE(&approvals->decided, waiter, link);
    approvals->waiting--;
    free(waiter->topic);
    free(waiter);
}

/* The run has ended by now and withdrawn its questions, so both lists are empty. */
void approval_queue_free(struct approval_queue *approvals)
{
    if (!approvals)
        return;
    event_free(approvals->tick);
    buffer_free(&approvals->current_topic);
    strvec_free(&approvals->allowed);
    strvec_free(&approvals->denied);
    free(approvals);
}
