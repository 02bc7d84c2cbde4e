#include "cli/learn/witness.h"

#include <event2/event.h>

struct reply {
    struct event *soon;
    sink_answer *answer;
    void *argument;
};

static void on_withdraw(void *context, void *question)
{
    struct reply *reply = question;
    (void)context;
    event_free(reply->soon);
    free(reply);
}

static void on_soon(evutil_socket_t fd, short what, void *argument)
{
    struct reply reply = *(struct reply *)argument;
    (void)fd, (void)what;
    on_withdraw(NULL, argument);
    reply.answer(reply.argument, true);
}

/* A host that can't be noted is refused, so that the policy leaves out nothing that was used. */
static bool note_question(struct witness *witness, const char *host)
{
    if (strvec_has(&witness->hosts, host))
        return true;
    witness->overflowed |= witness->hosts.count == WITNESS_MOST_HOSTS;
    if (!witness->overflowed)
        strvec_add(&witness->hosts, host);
    return !witness->overflowed && !witness->hosts.failed;
}

static void *on_ask(void *context, const struct record *record, sink_answer *answer, void *argument)
{
    struct witness *witness = context;
    struct reply *reply =
        record->host && note_question(witness, record->host) ? malloc(sizeof *reply) : NULL;
    if (!reply)
        return NULL;
    *reply = (struct reply){evtimer_new(witness->base, on_soon, reply), answer, argument};
    if (!reply->soon) {
        free(reply);
        return NULL;
    }
    event_active(reply->soon, EV_TIMEOUT, 0);
    return reply;
}

static void on_record(void *context, const struct record *record)
{
    const struct witness *witness = context;
    sink_record(witness->next, record);
}

static void on_note(void *context, enum note_level level, const char *text)
{
    const struct sink *next = ((const struct witness *)context)->next;
    next->note(next->context, level, text);
}

static void on_suggest(void *context, const struct record *record, struct buffer *out)
{
    sink_suggest(((const struct witness *)context)->next, record, out);
}

void witness_init(struct witness *witness, struct event_base *base, const struct sink *next)
{
    *witness = (struct witness){.sink = *next, .next = next, .base = base};
    witness->sink.record = on_record;
    witness->sink.note = on_note;
    witness->sink.ask = on_ask;
    witness->sink.withdraw = on_withdraw;
    witness->sink.suggest = on_suggest;
    witness->sink.context = witness;
}

void witness_free(struct witness *witness)
{
    strvec_free(&witness->hosts);
}
