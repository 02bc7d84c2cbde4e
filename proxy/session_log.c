#include "proxy/session_log.h"

#include "base/clock.h"
#include "base/text.h"
#include <string.h>

/* A record with room for the strings that it points to. */
struct record_draft {
    struct record record;
    char subject[sizeof "https://" + ENDPOINT_TEXT_SIZE];
};

static void draft_record(struct record_draft *draft, const struct session *session,
                         const struct verdict *verdict)
{
    const struct request *request = session->request;
    enum record_layer layer = request->frontend->layer;
    char *endpoint = stpcpy(draft->subject, layer == LAYER_HTTP ? "https://" : "");
    endpoint_format(&request->target, endpoint);
    const char *port = strrchr(endpoint, ':') + 1;
    draft->record = (struct record){
        .layer = layer,
        .verdict = *verdict,
        .subject = request->url ? request->url : draft->subject,
        .value = verdict->grant == GRANT_LOCAL ? port : request->target.host.text,
        .action = request->action[0] ? request->action : "CONNECT",
        .host = request->target.host.text,
        .port = request->target.port,
        .client = request->rules.client,
        .peer = request->rules.peer,
        .report_only = request->report_only,
    };
}

static void name_program(struct record *record, const struct session *session)
{
    const struct proxy *proxy = session->proxy;
    enum verdict_outcome outcome = record->verdict.outcome;
    if (proxy->name_client && (outcome == VERDICT_DENY || outcome == VERDICT_ASK))
        record->program = proxy->name_client(proxy->name_argument, session->client.fd);
}

void *session_log_ask(struct session *session, sink_answer *answer)
{
    const struct sink *sink = session->proxy->sink;
    struct record_draft draft;
    draft_record(&draft, session, &session->request->verdict);
    name_program(&draft.record, session);
    return sink->ask ? sink->ask(sink->context, &draft.record, answer, session) : NULL;
}

void session_log_begin(struct session *session)
{
    session_log_close(session);
    session->log = (struct session_log){
        .started = session->proxy->shared ? clock_ms() : 0,
        .sent = session->server.sent,
        .received = session->server.received,
    };
}

static void set_pending_record(struct session *session, const struct record *record)
{
    struct record *copy = record_copy(record);
    if (!copy)
        sink_record(session->proxy->sink, record);
    free(session->log.record);
    session->log.record = copy;
}

void session_log_open(struct session *session, const struct dial_result *result)
{
    if (!session->proxy->sink->wants_allowed && session->request->verdict.outcome != VERDICT_DENY)
        return;
    struct record_draft draft;
    draft_record(&draft, session, &session->request->verdict);
    name_program(&draft.record, session);
    if (result) {
        draft.record.address = result->address;
        draft.record.country = result->country;
        draft.record.asn = result->asn;
    }
    set_pending_record(session, &draft.record);
}

void session_log_answer(struct session *session, struct reply reply)
{
    enum record_layer layer = session->request->frontend->layer;
    if (layer != LAYER_TCP)
        session->log.status = layer == LAYER_HTTP ? reply.http : (unsigned)reply.socks;
    if (!session->proxy->shared)
        session_log_close(session);
}

void session_log_overrule(struct session *session, const struct verdict *verdict,
                          const struct host *name, bool report_only)
{
    struct record_draft draft;
    const struct record *earlier = session->log.record;
    draft_record(&draft, session, verdict);
    name_program(&draft.record, session);
    draft.record.report_only = report_only;
    if (name)
        draft.record.host = draft.record.value = name->text;
    if (earlier) {
        draft.record.address = earlier->address;
        draft.record.country = earlier->country;
        draft.record.asn = earlier->asn;
    }
    set_pending_record(session, &draft.record);
    if (!session->proxy->shared)
        session_log_close(session);
}

void session_log_close(struct session *session)
{
    struct session_log *log = &session->log;
    struct record *record = log->record;
    if (!record)
        return;
    record->status = log->status;
    record->finished = session->proxy->shared;
    if (record->finished) {
        record->bytes_sent = session->server.sent - log->sent;
        record->bytes_received = session->server.received - log->received;
        record->duration_ms = clock_ms() - log->started;
    }
    sink_record(session->proxy->sink, record);
    free(record);
    log->record = NULL;
}

static void add_line(struct buffer *out, const char *label, const char *text)
{
    if (*text)
        text_add_line(out, label, text);
}

void session_log_explain(const struct session *session, struct buffer *out)
{
    AUTO_BUFFER struct buffer rule = {0};
    AUTO_BUFFER struct buffer suggestion = {0};
    char endpoint[ENDPOINT_TEXT_SIZE];
    struct record_draft draft;
    draft_record(&draft, session, &session->request->verdict);
    endpoint_format(&session->request->target, endpoint);
    if (session->proxy->shared) {
        draft.record.verdict.origin.file = NULL;
        buffer_add_text(&suggestion, "ask whoever runs this proxy");
    } else {
        sink_suggest(session->proxy->sink, &draft.record, &suggestion);
    }
    verdict_describe(&draft.record.verdict, &rule);
    buffer_add_text(out, "Connection blocked by network allowlist\n");
    add_line(out, "Target: ", endpoint);
    add_line(out, "Reason: ", buffer_text(&rule));
    add_line(out, "Remedy: ", buffer_text(&suggestion));
}
