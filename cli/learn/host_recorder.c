#include "cli/learn/host_recorder.h"

#include <event2/event.h>

struct pending_answer {
    struct event *event;
    sink_answer *answer;
    void *argument;
};

static void on_withdraw(void *context, void *question)
{
    struct pending_answer *reply = question;
    (void)context;
    event_free(reply->event);
    free(reply);
}

static void on_answer_due(evutil_socket_t fd, short what, void *argument)
{
    struct pending_answer reply = *(struct pending_answer *)argument;
    (void)fd, (void)what;
    on_withdraw(NULL, argument);
    reply.answer(reply.argument, true);
}

/* A host that can't be recorded is denied, so that the learned policy lists every host that was
 * reached. */
static bool record_host(struct host_recorder *recorder, const char *host)
{
    if (strvec_has(&recorder->hosts, host))
        return true;
    recorder->overflowed |= recorder->hosts.count == MAX_RECORDED_HOSTS;
    if (!recorder->overflowed)
        strvec_add(&recorder->hosts, host);
    return !recorder->overflowed && !recorder->hosts.failed;
}

static void *on_ask(void *context, const struct record *record, sink_answer *answer, void *argument)
{
    struct host_recorder *recorder = context;
    struct pending_answer *reply =
        record->host && record_host(recorder, record->host) ? malloc(sizeof *reply) : NULL;
    if (!reply)
        return NULL;
    *reply = (struct pending_answer){evtimer_new(recorder->base, on_answer_due, reply), answer,
                                     argument};
    if (!reply->event) {
        free(reply);
        return NULL;
    }
    event_active(reply->event, EV_TIMEOUT, 0);
    return reply;
}

static void on_record(void *context, const struct record *record)
{
    const struct host_recorder *recorder = context;
    sink_record(recorder->next, record);
}

static void on_note(void *context, enum note_level level, const char *text)
{
    const struct sink *next = ((const struct host_recorder *)context)->next;
    next->note(next->context, level, text);
}

static void on_suggest(void *context, const struct record *record, struct buffer *out)
{
    sink_suggest(((const struct host_recorder *)context)->next, record, out);
}

void host_recorder_init(struct host_recorder *recorder, struct event_base *base,
                        const struct sink *next)
{
    *recorder = (struct host_recorder){.sink = *next, .next = next, .base = base};
    recorder->sink.record = on_record;
    recorder->sink.note = on_note;
    recorder->sink.ask = on_ask;
    recorder->sink.withdraw = on_withdraw;
    recorder->sink.suggest = on_suggest;
    recorder->sink.context = recorder;
}

void host_recorder_free(struct host_recorder *recorder)
{
    strvec_free(&recorder->hosts);
}
