/* Checks a request's target against the rules, then connects or refuses. This part is the same for
 * every client protocol. */
#include "base/text.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "proxy/session.h"
#include "proxy/session_log.h"

static const struct reply replies[] = {
    [DIAL_CONNECTED] = {200, SOCKS_SUCCEEDED},
    [DIAL_DENIED] = {403, SOCKS_NOT_ALLOWED},
    [DIAL_NO_SUCH_HOST] = {502, SOCKS_HOST_UNREACHABLE},
    [DIAL_REFUSED] = {502, SOCKS_REFUSED},
    [DIAL_UNREACHABLE] = {502, SOCKS_NETWORK_UNREACHABLE},
    [DIAL_TIMED_OUT] = {504, SOCKS_TIMED_OUT},
    [DIAL_FAILED] = {502, SOCKS_FAILED},
};

static enum step refuse_request(struct session *session, enum dial_status status,
                                const struct dial_result *result, const struct buffer *text)
{
    session_log_open(session, result);
    session_log_answer(session, replies[status]);
    return session->request->frontend->refuse(session, replies[status], buffer_text(text));
}

static enum step deny_request(struct session *session, const struct dial_result *result)
{
    AUTO_BUFFER struct buffer text = {0};
    session->request->report_only = false;
    session_log_explain(session, &text);
    return refuse_request(session, DIAL_DENIED, result, &text);
}

static enum step report_dial_failure(struct session *session, const struct dial_result *result)
{
    AUTO_BUFFER struct buffer text = {0};
    char endpoint[ENDPOINT_TEXT_SIZE];
    const char *detail = result->detail ? result->detail : "the connection failed";
    endpoint_format(&session->request->target, endpoint);
    sink_debug(session->proxy->sink, "can't reach %s: %s", endpoint, detail);
    buffer_printf(&text, "picket can't reach %s: ", endpoint);
    text_add_line(&text, "", detail);
    return refuse_request(session, result->status, result, &text);
}

static enum step use_connection(struct session *session, const struct dial_result *result)
{
    stream_open(&session->server, &session->proxy->streams, result->fd, session);
    session_log_open(session, result);
    if (!session->request->frontend->plain_http)
        session_log_answer(session, replies[DIAL_CONNECTED]);
    return session->request->frontend->connected(session, result);
}

static void on_dialled(void *argument, const struct dial_result *result)
{
    struct session *session = argument;
    struct request *request = session->request;
    request->dial = NULL;
    if (result->status == DIAL_CONNECTED) {
        session_run(session, use_connection(session, result));
    } else if (result->status == DIAL_DENIED) {
        request->verdict = result->verdict;
        request->report_only = request->rules.binding && !request->report_only;
        session_run(session,
                    request->report_only ? session_dial(session) : deny_request(session, result));
    } else {
        session_run(session, report_dial_failure(session, result));
    }
}

/* Keeps reading, to notice a client that has gone. A client that has only half-closed still gets
 * its reply, unless the user is being asked about it: then the question is withdrawn. */
static enum step await_answer_or_dial(struct session *session)
{
    struct stream *client = &session->client;
    stream_fill(client, SESSION_INPUT_LIMIT);
    if (session->request->question && client->ended)
        return STEP_ABORT;
    if (!client->reset)
        return STEP_WAIT;
    session_log_open(session, NULL);
    return STEP_ABORT;
}

enum step session_dial(struct session *session)
{
    bool plain_http = session->request->frontend->plain_http;
    const struct dial_request request = {
        .rules = session->request->report_only ? session->request->rules.binding
                                               : session->request->rules.network,
        .target = session->request->target,
        .upstream = session->request->verdict.outcome == VERDICT_UPSTREAM,
        .plain_http = plain_http && !session->request->needs_tunnel,
        .client = session->request->rules.client,
    };
    forward_drop_server(session);
    session_deadline(session, 0);
    session->request->dial =
        outbound_dial(session->request->rules.outbound, &request, on_dialled, session);
    if (!session->request->dial)
        return report_dial_failure(session,
                                   &(struct dial_result){DIAL_FAILED, .detail = "out of memory"});
    return session_enter(session, await_answer_or_dial);
}

static enum step connect_or_reuse(struct session *session)
{
    if (!session->server.pool)
        return session_dial(session);
    session_log_open(session, NULL);
    return session->request->frontend->connected(session, NULL);
}

static enum step apply_user_answer(struct session *session, bool allowed, const char *reason)
{
    session->request->verdict.outcome = allowed ? VERDICT_ALLOW : VERDICT_DENY;
    session->request->verdict.reason = reason;
    return allowed ? connect_or_reuse(session) : deny_request(session, NULL);
}

static void on_user_answer(void *argument, bool allowed)
{
    struct session *session = argument;
    session->request->question = NULL;
    session_run(session,
                apply_user_answer(session, allowed,
                                  allowed ? "allowed when asked" : "not allowed when asked"));
}

/* Whether the client is in report-only mode and the rules that are still enforced allow the
 * target. */
static bool is_report_only(const struct session *session, const struct endpoint *target)
{
    if (!session->request->rules.binding)
        return false;
    struct verdict verdict = net_check(session->request->rules.binding, target);
    return verdict_allows(&verdict);
}

enum step session_decide(struct session *session)
{
    struct request *request = session->request;
    const struct proxy *proxy = session->proxy;
    if (proxy->translate && request->target.host.is_address)
        proxy->translate(proxy->translate_argument, &request->target.host);
    session_log_begin(session);
    request->verdict = net_check(request->rules.network, &request->target);
    request->report_only =
        request->verdict.outcome == VERDICT_DENY && is_report_only(session, &request->target);
    if (request->verdict.outcome == VERDICT_DENY && !request->report_only)
        return deny_request(session, NULL);
    if (request->verdict.outcome != VERDICT_ASK)
        return connect_or_reuse(session);
    request->question = session_log_ask(session, on_user_answer);
    if (!request->question)
        return apply_user_answer(session, false, "no rule allows it, and nobody can be asked");
    session_deadline(session, 0);
    return session_enter(session, await_answer_or_dial);
}

static struct verdict check_finding(const struct session *session, const struct finding *finding,
                                    const struct host *name)
{
    const struct request *request = session->request;
    if (finding->kind == FOUND_HELLO)
        return net_check_sni(request->rules.network, &request->target, name);
    if (finding->kind == FOUND_SSH)
        return ssh_check_tunnel(request->rules.ssh, request->target.host.text);
    return (struct verdict){
        .rule = "network.sni",
        .reason = finding->hello.problem,
        .advice = "if the protocol is not TLS, set network.sni to \"off\"",
    };
}

/* Checks a ClientHello against the rules that are enforced even in report-only mode. */
static struct verdict check_sni_enforced(const struct request *request, const struct host *name)
{
    const struct endpoint named_target = {name ? *name : request->target.host,
                                          request->target.port};
    struct verdict verdict = net_check_sni(request->rules.binding, &request->target, name);
    return verdict_allows(&verdict) ? net_check(request->rules.binding, &named_target) : verdict;
}

bool session_check_finding(struct session *session, const struct finding *finding)
{
    if (finding->kind == FOUND_NOTHING)
        return true;
    bool named = finding->kind == FOUND_HELLO && finding->hello.named;
    const struct host *name = named ? &finding->hello.name : NULL;
    struct verdict verdict = check_finding(session, finding, name);
    if (verdict_allows(&verdict))
        return true;
    bool report_only = false;
    if (finding->kind == FOUND_HELLO && session->request->rules.binding) {
        struct verdict binding = check_sni_enforced(session->request, name);
        report_only = verdict_allows(&binding);
        if (!report_only)
            verdict = binding;
    }
    session_log_overrule(session, &verdict, name, report_only);
    return report_only;
}
