#include "launcher/init/broker/questions.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/exec/process_name.h"
#include "launcher/init/protocol/launch.h"
#include "netns/channel.h"
#include <errno.h>
#include <signal.h>
#include <string.h>

/* When they are full, the oldest consent goes, which only leads to another question. */
#define MOST_CONSENTS 256
#define CONSENT_LIFE_MS 60000
#define CHECK_CALLERS_MS 50

#define SIGNAL_BIT(number) ((uint64_t)1 << ((number)-1))
/* The signals with which a person ends or suspends a command. Any other waits for the answer, or a
 * timer would withdraw the question before it could be read. */
#define INTERRUPTS                                                                                 \
    (SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGTERM) |         \
     SIGNAL_BIT(SIGTSTP))

struct held_consent {
    enum consent_kind kind;
    char *subject; /* NULL in a free slot */
    const char *pattern;
    uint64_t holder; /* the call's ID for CONSENT_CALL, and otherwise the process */
    uint64_t expires_ms;
    bool filled;
};

struct waiting_call {
    uint32_t number; /* 0 in a free slot */
    struct notification call;
    struct held_consent consent; /* that a yes gives */
    uint64_t process_signals;    /* that were pending at the last check */
};

struct questions {
    pthread_mutex_t lock;
    int channel;
    uint32_t last_number;
    atomic_uint waiting_count;
    uint64_t check_due_ms;
    const struct notification *refused; /* the call that is being handled again after a no */
    struct waiting_call waiting[LAUNCH_MAX_QUESTIONS];
    struct held_consent consents[MOST_CONSENTS];
    size_t next_consent;
};

bool questions_start(struct broker *broker, int channel, struct error *error)
{
    if (!(broker->flags & LOCKDOWN_WAITS_KILLABLY))
        return true;
    struct questions *questions = broker->questions = allocate(sizeof *questions, error);
    if (!questions)
        return false;
    questions->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    questions->channel = channel;
    return true;
}

static uint64_t holder_of(const struct notification *call, enum consent_kind kind)
{
    return kind == CONSENT_CALL ? call->id : (uint64_t)process_of_thread(call->thread);
}

static struct held_consent copy_consent(const struct notification *call,
                                        const struct consent *consent)
{
    return (struct held_consent){consent->kind, strdup(consent->subject), consent->pattern,
                                 holder_of(call, consent->kind)};
}

/* Takes the consent's subject. The caller holds the lock. */
static void keep_consent(struct questions *questions, struct held_consent consent)
{
    struct held_consent *slot = &questions->consents[questions->next_consent++ % MOST_CONSENTS];
    free(slot->subject);
    *slot = consent;
    /* The user may take minutes over each of a call's questions, and its ID is never reused. */
    slot->expires_ms = consent.kind == CONSENT_CALL ? UINT64_MAX : clock_ms() + CONSENT_LIFE_MS;
}

void questions_add_consent(const struct notification *call, const struct consent *consent)
{
    struct questions *questions = call->broker->questions;
    struct held_consent copy = copy_consent(call, consent);
    pthread_mutex_lock(&questions->lock);
    keep_consent(questions, copy);
    pthread_mutex_unlock(&questions->lock);
}

static bool consent_covers(const struct held_consent *held, const struct consent *wanted,
                           enum consent_use use)
{
    if (held->kind == CONSENT_NEW_FOLDER && wanted->kind != CONSENT_CALL)
        return path_within(wanted->subject, held->subject) &&
               text_equal(wanted->pattern, held->pattern);
    if (!text_equal(wanted->subject, held->subject))
        return false;
    if (wanted->kind != CONSENT_FILE)
        return held->kind == wanted->kind;
    return held->kind == CONSENT_TEMPORARY ||
           (held->kind == CONSENT_FILE && (!held->filled || use == CONSENT_TO_ADJUST));
}

bool questions_use_consent(const struct notification *call, const struct consent *wanted,
                           enum consent_use use)
{
    struct questions *questions = call->broker->questions;
    uint64_t holder = holder_of(call, wanted->kind), now = clock_ms();
    bool found = false;
    pthread_mutex_lock(&questions->lock);
    for (size_t i = 0; i < MOST_CONSENTS && !found; i++) {
        struct held_consent *held = &questions->consents[i];
        found = held->subject && held->holder == holder && now < held->expires_ms &&
                consent_covers(held, wanted, use);
        held->filled |= found && use == CONSENT_TO_FILL;
    }
    pthread_mutex_unlock(&questions->lock);
    return found;
}

/* The caller holds the lock. */
static struct waiting_call *find_waiting(struct questions *questions, uint32_t number)
{
    for (size_t i = 0; i < LAUNCH_MAX_QUESTIONS; i++)
        if (questions->waiting[i].number == number)
            return &questions->waiting[i];
    return NULL;
}

/* The caller holds the lock, and owns the subject of the consent that is returned. */
static struct waiting_call take_waiting(struct questions *questions, struct waiting_call *slot)
{
    struct waiting_call taken = *slot;
    *slot = (struct waiting_call){0};
    atomic_fetch_sub(&questions->waiting_count, 1);
    return taken;
}

static bool send_question(int channel, uint32_t number, const struct record *denial)
{
    AUTO_BUFFER struct buffer body = {0};
    struct error error;
    buffer_add_u32(&body, number);
    record_encode(denial, &body);
    return !body.failed && channel_send(channel, LAUNCH_ASK, body.data, body.size, NULL, 0, &error);
}

/* The question is sent under the lock, so that its withdrawal can't overtake it. */
bool questions_ask(const struct notification *call, const struct record *denial,
                   const struct consent *wanted)
{
    struct questions *questions = call->broker->questions;
    char program[PROCESS_NAME_SIZE];
    struct record named = *denial;
    struct held_consent consent = copy_consent(call, wanted);
    named.program = process_name(call->thread, program);
    pthread_mutex_lock(&questions->lock);
    bool refused = questions->refused && questions->refused->id == call->id;
    struct waiting_call *slot = refused ? NULL : find_waiting(questions, 0);
    uint32_t number = questions->last_number = questions->last_number % UINT32_MAX + 1;
    bool waits = slot && consent.subject && send_question(questions->channel, number, &named);
    if (waits) {
        *slot = (struct waiting_call){number, *call, consent};
        slot->call.cache = NULL;
        atomic_fetch_add(&questions->waiting_count, 1);
    }
    pthread_mutex_unlock(&questions->lock);
    if (waits)
        broker_wake_main_thread();
    else
        free(consent.subject);
    return waits;
}

int questions_ask_for_call(const struct notification *call, const struct record *denial,
                           const char *subject)
{
    struct consent wanted = {CONSENT_CALL, subject};
    if (!call->broker->questions)
        return EACCES;
    if (questions_use_consent(call, &wanted, CONSENT_TO_ADJUST))
        return 0;
    return questions_ask(call, denial, &wanted) ? NOTIFY_ANSWERED : EACCES;
}

void questions_answer(struct questions *questions, uint32_t number, bool allowed)
{
    if (!questions || !number)
        return;
    pthread_mutex_lock(&questions->lock);
    struct waiting_call *slot = find_waiting(questions, number);
    struct waiting_call taken = slot ? take_waiting(questions, slot) : (struct waiting_call){0};
    bool waits = slot && notify_is_waiting(&taken.call);
    if (waits && allowed)
        keep_consent(questions, taken.consent);
    else
        free(taken.consent.subject);
    questions->refused = waits && !allowed ? &taken.call : NULL;
    pthread_mutex_unlock(&questions->lock);
    if (waits)
        broker_serve_again(taken.call);
    pthread_mutex_lock(&questions->lock);
    questions->refused = NULL;
    pthread_mutex_unlock(&questions->lock);
}

/* A signal for the whole process is this thread's only if it is the leader, and no other thread has
 * taken the signal since the last check. */
static bool is_interrupted(struct waiting_call *waiting)
{
    struct caller_cache cache = {0};
    struct notification call = waiting->call;
    struct caller_signals signals = {0};
    call.cache = &cache;
    bool known = notify_signals(&call, &signals) == 0;
    notify_forget_callers(&cache);
    uint64_t lasting = signals.leader ? signals.process & waiting->process_signals : 0;
    waiting->process_signals = signals.process;
    return known && (signals.thread | lasting) & INTERRUPTS;
}

int questions_tick(struct questions *questions)
{
    if (!questions || !atomic_load(&questions->waiting_count))
        return -1;
    uint64_t now = clock_ms();
    if (now < questions->check_due_ms)
        return (int)(questions->check_due_ms - now);
    questions->check_due_ms = now + CHECK_CALLERS_MS;
    pthread_mutex_lock(&questions->lock);
    for (size_t i = 0; i < LAUNCH_MAX_QUESTIONS; i++) {
        struct waiting_call *slot = &questions->waiting[i];
        if (!slot->number || (notify_is_waiting(&slot->call) && !is_interrupted(slot)))
            continue;
        struct waiting_call taken = take_waiting(questions, slot);
        launch_send(questions->channel, LAUNCH_WITHDRAW, taken.number, 0);
        notify_answer(&taken.call, NOTIFY_RESTART);
        free(taken.consent.subject);
    }
    pthread_mutex_unlock(&questions->lock);
    return CHECK_CALLERS_MS;
}
