#include "proxy/session_log.h"

#include "base/clock.h"
#include "proxy/explain.h"
#include <string.h>

/* A record with room for the strings that it points to. */
struct record_draft {
    struct record record;
    char subject[sizeof "https://" + ENDPOINT_TEXT_SIZE];
    struct buffer url;
};

static void draft_free(struct record_draft *draft)
{
    buffer_free(&draft->url);
}

#define AUTO_DRAFT __attribute__((cleanup(draft_free)))

/* `chain` is NULL for the record of a tunnel. */
static void draft_for_chain(struct record_draft *draft, const struct session *session,
                            const struct filter_chain *chain, const struct verdict *verdict)
{
    const struct route *route = session->route;
    struct record *record = &draft->record;
    enum record_layer layer = route->frontend->layer;
    char *endpoint = stpcpy(draft->subject, layer == LAYER_HTTP ? "https://" : "");
    endpoint_format(&route->target, endpoint);
    draft->url = (struct buffer){0};
    if (chain)
        exchange_draft_record(chain, verdict, &draft->url, record);
    else
        *record = (struct record){.layer = layer,
                                  .verdict = *verdict,
                                  .subject = draft->subject,
                                  .action = "CONNECT",
                                  .port = route->target.port};
    if (verdict->grant == GRANT_LOCAL)
        record->value = strrchr(endpoint, ':') + 1;
    else if (!chain || !chain->grant_value || verdict->grant == GRANT_DOMAIN)
        record->value = route->target.host.text;
    record->host = route->target.host.text;
    record->client = route->rules.client;
    record->peer = route->rules.peer;
    record->report_only = route->report_only;
}

static void draft_record(struct record_draft *draft, const struct session *session,
                         const struct verdict *verdict)
{
    draft_for_chain(draft, session, session->chain, verdict);
}

static void name_program(struct record *record, const struct session *session)
{
    enum verdict_outcome outcome = record->verdict.outcome;
    if (outcome == VERDICT_DENY || outcome == VERDICT_ASK)
        record->program = session_program(session);
}

void *session_log_ask(struct session *session, sink_answer *answer)
{
    const struct sink *sink = session->proxy->sink;
    AUTO_DRAFT struct record_draft draft;
    draft_record(&draft, session, &session->route->verdict);
    name_program(&draft.record, session);
    return sink->ask ? sink->ask(sink->context, &draft.record, answer, session) : NULL;
}

void session_log_begin(struct session *session)
{
    session_write_record(session);
    session->log = (struct session_log){
        .started = session->proxy->shared ? clock_ms() : 0,
        .sent = session->server.sent,
        .received = session->server.received,
    };
}

static void set_pending_record(struct session *session, struct record *record,
                               const struct dial_result *result)
{
    const struct record *earlier = session->log.record;
    name_program(record, session);
    if (result || earlier) {
        record->address = result ? result->address : earlier->address;
        record->country = result ? result->country : earlier->country;
        record->asn = result ? result->asn : earlier->asn;
    }
    struct record *copy = record_copy(record);
    if (!copy)
        sink_record(session->proxy->sink, record);
    free(session->log.record);
    session->log.record = copy;
}

void session_log_open(struct session *session, const struct dial_result *result)
{
    if (!session->proxy->sink->wants_allowed && session->route->verdict.outcome != VERDICT_DENY)
        return;
    AUTO_DRAFT struct record_draft draft;
    draft_record(&draft, session, &session->route->verdict);
    set_pending_record(session, &draft.record, result);
}

void session_log_answer(struct session *session, struct reply reply)
{
    enum record_layer layer = session->route->frontend->layer;
    if (layer != LAYER_TCP)
        session->log.status = layer == LAYER_HTTP ? reply.http : (unsigned)reply.socks;
    if (!session->proxy->shared)
        session_write_record(session);
}

void session_log_overrule(struct session *session, const struct verdict *verdict,
                          const struct host *name, bool report_only)
{
    AUTO_DRAFT struct record_draft draft;
    draft_record(&draft, session, verdict);
    draft.record.report_only = report_only;
    if (name)
        draft.record.host = draft.record.value = name->text;
    set_pending_record(session, &draft.record, NULL);
    if (!session->proxy->shared)
        session_write_record(session);
}

void session_log_explain(const struct session *session, struct buffer *out)
{
    char endpoint[ENDPOINT_TEXT_SIZE];
    AUTO_DRAFT struct record_draft draft;
    draft_record(&draft, session, &session->route->verdict);
    endpoint_format(&session->route->target, endpoint);
    explain_denial(session->proxy->sink, session->proxy->shared, &draft.record, endpoint, out);
}

struct record *session_log_draft_exchange(const struct session *session,
                                          const struct filter_chain *chain)
{
    const struct verdict verdict = chain->exchange.verdict;
    AUTO_DRAFT struct record_draft draft;
    draft_for_chain(&draft, session, chain, &verdict);
    draft.record.report_only = chain->exchange.report_only;
    name_program(&draft.record, session);
    return record_copy(&draft.record);
}
