#include "proxy/route.h"

#include "base/text.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "proxy/session_log.h"
#include <string.h>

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
    return session->route->frontend->refuse(session, replies[status], buffer_text(text));
}

static enum step deny_request(struct session *session, const struct dial_result *result)
{
    AUTO_BUFFER struct buffer text = {0};
    session->route->report_only = false;
    session_log_explain(session, &text);
    return refuse_request(session, DIAL_DENIED, result, &text);
}

enum step route_deny(struct session *session, const struct verdict *verdict)
{
    session->route->verdict = *verdict;
    return deny_request(session, NULL);
}

bool route_explain_failure(const struct session *session, const struct dial_result *result,
                           struct buffer *text, struct verdict *denial)
{
    const struct route *route = session->route;
    AUTO_BUFFER struct buffer subject = {0};
    char endpoint[ENDPOINT_TEXT_SIZE];
    const char *detail = result->detail ? result->detail : "the connection failed";
    endpoint_format(&route->target, endpoint);
    sink_debug(session->proxy->sink, "can't reach %s: %s", endpoint, detail);
    buffer_printf(text, "picket can't reach %s: ", endpoint);
    text_add_line(text, "", detail);
    if (!result->unverified || !route->termination.reasons) {
        /* Most clients show only the status of a refused CONNECT, and not this text. */
        buffer_printf(&subject, "%s (%s)", endpoint, detail);
        if (!subject.failed)
            sink_notice(session->proxy->sink, NOTICE_UNREACHABLE, subject.data, NULL);
        return false;
    }
    *denial = termination_denial(&route->termination, TERMINATION_UNVERIFIED);
    text_add_line(text, "Remedy: ", denial->advice);
    return true;
}

static enum step report_dial_failure(struct session *session, const struct dial_result *result)
{
    AUTO_BUFFER struct buffer text = {0};
    if (route_explain_failure(session, result, &text, &session->route->verdict))
        session->route->report_only = false;
    return refuse_request(session, result->status, result, &text);
}

static enum step use_connection(struct session *session, const struct dial_result *result)
{
    struct route *route = session->route;
    stream_take(&session->server, &session->proxy->streams, result->stream, session);
    route->reused = false;
    route->to_parent = result->forwarding;
    if (result->authorization && !(route->authorization = strdup(result->authorization)))
        return STEP_ABORT;
    session_log_open(session, result);
    if (!session->chain)
        session_log_answer(session, replies[DIAL_CONNECTED]);
    return route->frontend->connected(session);
}

static void on_dialled(void *argument, const struct dial_result *result)
{
    struct session *session = argument;
    struct route *route = session->route;
    route->dial = NULL;
    if (result->status == DIAL_CONNECTED) {
        session_run(session, use_connection(session, result));
    } else if (result->status == DIAL_DENIED) {
        route->verdict = result->verdict;
        route->report_only = route->rules.binding && !route->report_only;
        session_run(session,
                    route->report_only ? route_connect(session) : deny_request(session, result));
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
    if (session->route->question && client->ended)
        return STEP_ABORT;
    if (!client->reset)
        return STEP_WAIT;
    session_log_open(session, NULL);
    return STEP_ABORT;
}

struct dial_request route_dial_request(const struct session *session)
{
    const struct route *route = session->route;
    return (struct dial_request){
        .rules = route->report_only ? route->rules.binding : route->rules.network,
        .target = route->target,
        .upstream = route->upstream,
        .plain_http = session->chain && !route->needs_tunnel,
        .secure = route->secure,
        .client = route->rules.client,
    };
}

enum step route_connect(struct session *session)
{
    struct route *route = session->route;
    session_drop_stale_server(session);
    if (session->server.pool) {
        route->reused = true;
        session_log_open(session, NULL);
        return route->frontend->connected(session);
    }
    const struct dial_request request = route_dial_request(session);
    session_deadline(session, 0);
    route->dial = outbound_dial(route->rules.outbound, &request, on_dialled, session);
    if (!route->dial)
        return report_dial_failure(session,
                                   &(struct dial_result){DIAL_FAILED, .detail = "out of memory"});
    return session_enter(session, await_answer_or_dial);
}

static enum step follow_route(struct session *session)
{
    const struct frontend_ops *frontend = session->route->frontend;
    if (frontend->allowed)
        return frontend->allowed(session);
    if (!session->route->termination.reasons)
        return route_connect(session);
    session_log_open(session, NULL);
    session_log_answer(session, replies[DIAL_CONNECTED]);
    return frontend->connected(session);
}

static enum step apply_user_answer(struct session *session, bool allowed, const char *reason)
{
    session->route->verdict.outcome = allowed ? VERDICT_ALLOW : VERDICT_DENY;
    session->route->verdict.reason = reason;
    session->route->approved = allowed;
    return allowed ? follow_route(session) : deny_request(session, NULL);
}

static void on_user_answer(void *argument, bool allowed)
{
    struct session *session = argument;
    session->route->question = NULL;
    session_run(session,
                apply_user_answer(session, allowed,
                                  allowed ? "allowed when asked" : "not allowed when asked"));
}

/* Whether the client is in report-only mode and the rules that are still enforced allow the
 * target. */
static bool is_report_only(const struct session *session, const struct endpoint *target)
{
    if (!session->route->rules.binding)
        return false;
    struct verdict verdict = net_check(session->route->rules.binding, target);
    return verdict_allows(&verdict);
}

/* Only a sandbox's rules change under an open tunnel, which by then has dropped its route. */
static bool remember_unread_tunnel(struct session *session)
{
    const struct route *route = session->route;
    if (session->proxy->shared || route->frontend->allowed || route->termination.reasons)
        return true;
    session->unread_target = malloc(sizeof *session->unread_target);
    if (session->unread_target)
        *session->unread_target = route->target;
    return session->unread_target != NULL;
}

enum step route_decide(struct session *session)
{
    struct route *route = session->route;
    const struct proxy *proxy = session->proxy;
    if (proxy->translate && route->target.host.is_address)
        proxy->translate(proxy->translate_argument, &route->target.host);
    session_log_begin(session);
    route->verdict = net_check(route->rules.network, &route->target);
    route->termination =
        termination_find(route->rules.network, route->rules.secrets, &route->target);
    if (!remember_unread_tunnel(session))
        return STEP_ABORT;
    route->upstream = route->verdict.outcome == VERDICT_UPSTREAM;
    route->report_only =
        route->verdict.outcome == VERDICT_DENY && is_report_only(session, &route->target);
    if (route->verdict.outcome == VERDICT_DENY && !route->report_only)
        return deny_request(session, NULL);
    if (route->verdict.outcome != VERDICT_ASK)
        return follow_route(session);
    if (route->tunnel.open && route->approved)
        return apply_user_answer(session, true, "allowed when asked");
    route->question = session_log_ask(session, on_user_answer);
    if (!route->question)
        return apply_user_answer(session, false, "no rule allows it, and nobody can be asked");
    session_deadline(session, 0);
    return session_enter(session, await_answer_or_dial);
}

static struct verdict check_finding(const struct session *session, const struct finding *finding,
                                    const struct host *name)
{
    const struct route *route = session->route;
    if (finding->kind == FOUND_HELLO)
        return termination_check_sni(route->rules.network, route->rules.secrets, &route->target,
                                     name);
    if (finding->kind == FOUND_SSH)
        return ssh_check_tunnel(route->rules.ssh, route->target.host.text);
    return (struct verdict){
        .rule = "network.sni",
        .reason = finding->hello.problem,
        .advice = "if the protocol is not TLS, set network.sni to \"off\"",
    };
}

/* Checks a ClientHello against the rules that are enforced even in report-only mode. */
static struct verdict check_sni_enforced(const struct route *route, const struct host *name)
{
    const struct endpoint named_target = {name ? *name : route->target.host, route->target.port};
    struct verdict verdict =
        termination_check_sni(route->rules.binding, route->rules.secrets, &route->target, name);
    return verdict_allows(&verdict) ? net_check(route->rules.binding, &named_target) : verdict;
}

bool route_check_finding(struct session *session, const struct finding *finding)
{
    if (finding->kind == FOUND_NOTHING)
        return true;
    bool named = finding->kind == FOUND_HELLO && finding->hello.named;
    const struct host *name = named ? &finding->hello.name : NULL;
    struct verdict verdict = check_finding(session, finding, name);
    if (verdict_allows(&verdict))
        return true;
    bool report_only = false;
    if (finding->kind == FOUND_HELLO && session->route->rules.binding) {
        struct verdict binding = check_sni_enforced(session->route, name);
        report_only = verdict_allows(&binding);
        if (!report_only)
            verdict = binding;
    }
    session_log_overrule(session, &verdict, name, report_only);
    return report_only;
}
