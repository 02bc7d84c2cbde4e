#include "proxy/terminate.h"

#include "base/clock.h"
#include "proxy/http2/link.h"
#include "proxy/session_log.h"
#include "proxy/tls/issuer.h"
#include "proxy/tls/tls.h"

/* A client that leaves this soon after the handshake, with no request, has judged the leaf. */
#define REJECTION_MS 2000

static enum step deny_tunnel(struct session *session, enum termination_problem problem,
                             const char *reason)
{
    struct verdict verdict = termination_denial(&session->route->termination, problem);
    if (reason)
        verdict.reason = reason;
    session_log_overrule(session, &verdict, NULL, false);
    /* A reset could discard the TLS alert that gives the reason. */
    const struct transport *tls = stream_transport(&session->client);
    return tls && tls->failure ? STEP_CLOSE : STEP_ABORT;
}

/* Hosts whose names hash alike share a count, which at worst leaves a rejection unreported. */
static uint32_t *request_count(const struct session *session)
{
    size_t hash = 0;
    for (const char *at = session->route->target.host.text; *at; at++)
        hash = hash * 31 + (uint8_t)*at;
    return &session->proxy->request_counts[hash % COUNT_OF(session->proxy->request_counts)];
}

void terminate_note_request(struct session *session)
{
    ++*request_count(session);
}

/* Node, and most clients that pin a key, reject a certificate by hanging up without an alert. So
 * does a pool that no longer needs a spare connection, but only because another connection to the
 * host has served the request meanwhile. */
static enum step on_client_left(struct session *session)
{
    const struct terminated_tunnel *tunnel = &session->route->tunnel;
    if (*request_count(session) != tunnel->requests_before ||
        clock_ms() - tunnel->greeted_at > REJECTION_MS)
        return STEP_CLOSE;
    return deny_tunnel(session, TERMINATION_CA_REJECTED, NULL);
}

static enum step await_request(struct session *session)
{
    struct stream *client = &session->client;
    stream_fill(client, SESSION_INPUT_LIMIT);
    struct cursor in = stream_input(client);
    if (!in.left && client->ended)
        return session->route->secure ? on_client_left(session) : STEP_CLOSE;
    if (!in.left)
        return session->expired ? STEP_CLOSE : STEP_WAIT;
    static const char preface[] = "PRI * HTTP/2.0\r\n";
    if (in.left >= strlen(preface) && memcmp(in.at, preface, strlen(preface)) == 0) {
        terminate_note_request(session);
        return session->proxy->nghttp2 ? http2_start(session)
                                       : deny_tunnel(session, TERMINATION_UNAVAILABLE, NULL);
    }
    enum parse_status status = http_check_opening(in.at, in.left);
    if (status == PARSE_INCOMPLETE && !client->ended && !session->expired)
        return STEP_WAIT;
    if (status != PARSE_DONE)
        return deny_tunnel(session, TERMINATION_NOT_HTTP, NULL);
    session->route->tunnel.open = true;
    return session_enter(session, session->route->tunnel.read_requests);
}

static enum step await_handshake(struct session *session)
{
    const struct transport *tls = stream_transport(&session->client);
    stream_fill(&session->client, 1);
    if (tls->established) {
        /* A connection that is opened ahead of need is as good as one that is kept alive. */
        session->between_requests = true;
        session_deadline(session, session->proxy->timeouts.keep_alive);
        return session_enter(session, await_request);
    }
    if (!session->client.ended)
        return session->expired ? STEP_ABORT : STEP_WAIT;
    sink_debug(session->proxy->sink, "the client's TLS handshake for %s failed: %s",
               session->route->target.host.text, tls->failure ? tls->failure : "out of memory");
    if (!tls_sent_certificate(tls))
        return deny_tunnel(session, TERMINATION_NOT_HTTP,
                           "picket checks this host's requests, and the client doesn't offer "
                           "HTTP over TLS 1.2 or 1.3");
    return tls_peer_hung_up(tls) ? on_client_left(session)
                                 : deny_tunnel(session, TERMINATION_CA_REJECTED, NULL);
}

static enum step answer_hello(struct session *session, const struct client_hello *hello)
{
    struct route *route = session->route;
    struct issuer *issuer = session->proxy->issuer;
    if (hello->named && !host_equal(&hello->name, &route->target.host))
        return deny_tunnel(session, TERMINATION_OTHER_HOST, NULL);
    struct verdict verdict =
        net_check_sni(route->rules.network, &route->target, hello->named ? &hello->name : NULL);
    if (!verdict_allows(&verdict)) {
        session_log_overrule(session, &verdict, NULL, false);
        return STEP_ABORT;
    }
    if (!issuer || !stream_push(&session->client, issuer_accept(issuer, &route->target.host)))
        return deny_tunnel(session, TERMINATION_UNAVAILABLE, NULL);
    route->secure = true;
    route->tunnel.greeted_at = clock_ms();
    return session_enter(session, await_handshake);
}

/* A client that stays silent is waiting for a server that speaks first, which is not HTTP either.
 */
static enum step await_opening(struct session *session)
{
    struct stream *client = &session->client;
    struct terminated_tunnel *tunnel = &session->route->tunnel;
    stream_fill(client, SESSION_INPUT_LIMIT);
    struct cursor in = stream_input(client);
    if (!in.left && client->ended)
        return STEP_CLOSE;
    if (in.left && *in.at != TLS_HANDSHAKE)
        return session_enter(session, await_request);
    enum parse_status status = PARSE_INCOMPLETE;
    if (in.left > tunnel->hello_short) {
        struct client_hello hello;
        status = client_hello_parse(&hello, in.at, in.left);
        if (status == PARSE_DONE)
            return answer_hello(session, &hello);
        tunnel->hello_short = hello.size - 1;
    }
    if (status == PARSE_INCOMPLETE && !client->ended && !session->expired)
        return STEP_WAIT;
    return deny_tunnel(session, TERMINATION_NOT_HTTP, NULL);
}

enum step terminate_start(struct session *session, session_stage *read_requests)
{
    session->route->tunnel = (struct terminated_tunnel){
        .read_requests = read_requests,
        .requests_before = *request_count(session),
    };
    session_deadline(session, session->proxy->timeouts.handshake);
    return session_enter(session, await_opening);
}
