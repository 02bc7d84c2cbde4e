#include "cli/learn/host_recorder.h"

#include "base/text.h"
#include "policy/net/request_rule.h"
#include "policy/net/url.h"
#include <event2/event.h>
#include <string.h>

#define MAX_ENDPOINTS ((size_t)10 * MAX_RECORDED_HOSTS)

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

/* What can't be recorded is denied, so that the learned policy lists all that was reached. */
static bool record_once(struct host_recorder *recorder, struct strvec *list, const char *text)
{
    if (!text || strvec_has(list, text))
        return text != NULL;
    recorder->overflowed |= list->count == MAX_RECORDED_HOSTS;
    if (!recorder->overflowed)
        strvec_add(list, text);
    return !recorder->overflowed && !list->failed;
}

static void *on_ask(void *context, const struct record *record, sink_answer *answer, void *argument)
{
    struct host_recorder *recorder = context;
    struct error ignored;
    bool recorded = record->verdict.grant == GRANT_REQUEST
                        ? request_rule_valid(record_value(record), &ignored) &&
                              record_once(recorder, &recorder->requests, record_value(record))
                        : record_once(recorder, &recorder->asked, record->host);
    struct pending_answer *reply = recorded ? malloc(sizeof *reply) : NULL;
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

/* A failed look-up is recorded as allowed too, but with no address. Behind a parent proxy there is
 * no address either, and the reply tells. */
static bool was_reached(const struct record *record)
{
    if (record->address && *record->address)
        return true;
    if (record->layer == LAYER_HTTP)
        return record->status && record->status != 502 && record->status != 504;
    return record->layer == LAYER_SOCKS && !record->status;
}

/* A refused TLS server name comes in a second record, whose subject is still the target. */
static void note_outcome(struct host_recorder *recorder, const struct record *record)
{
    struct strvec *reached = &recorder->reached;
    char endpoint[ENDPOINT_TEXT_SIZE];
    struct error ignored;
    struct url url;
    if (record->layer > LAYER_TCP || !record->host ||
        text_equal(record->verdict.rule, "network.deniedRequests"))
        return;
    bool allowed = verdict_allows(&record->verdict);
    const char *host = !allowed && url_parse(&url, record->subject, &ignored) ? url.target.host.text
                                                                              : record->host;
    if (!strvec_has(&recorder->asked, host))
        return;
    text_format(endpoint, sizeof endpoint, "%s %u", host, record->port);
    for (size_t i = 0; i < reached->count; i++) {
        if (!text_equal(reached->items[i], endpoint))
            continue;
        if (!allowed)
            strvec_remove(reached, i);
        return;
    }
    recorder->overflowed |= reached->count == MAX_ENDPOINTS;
    if (allowed && was_reached(record) && reached->count < MAX_ENDPOINTS)
        strvec_add(reached, endpoint);
}

static void on_record(void *context, const struct record *record)
{
    struct host_recorder *recorder = context;
    note_outcome(recorder, record);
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
    recorder->sink.wants_allowed = true;
    recorder->sink.context = recorder;
}

void host_recorder_list(const struct host_recorder *recorder, struct strvec *out)
{
    out->failed |= recorder->reached.failed;
    for (size_t i = 0; i < recorder->reached.count; i++) {
        char host[ENDPOINT_TEXT_SIZE];
        text_copy(host, sizeof host, recorder->reached.items[i]);
        host[strcspn(host, " ")] = '\0';
        if (!strvec_has(out, host))
            strvec_add(out, host);
    }
}

void host_recorder_free(struct host_recorder *recorder)
{
    strvec_free(&recorder->reached);
    strvec_free(&recorder->asked);
    strvec_free(&recorder->requests);
}
