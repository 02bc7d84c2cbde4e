#include "proxy/proxy.h"

#include "base/fd.h"
#include "policy/packages/package_rules.h"
#include "proxy/filter/git.h"
#include "proxy/filter/request_rules.h"
#include "proxy/filter/secrets.h"
#include "proxy/filter/side_request.h"
#include "proxy/http2/library.h"
#include "proxy/http_session.h"
#include "proxy/io/acceptor.h"
#include "proxy/io/sockets.h"
#include "proxy/packages/firewall.h"
#include "proxy/route.h"
#include "proxy/socks_session.h"
#include "proxy/tls/tls.h"
#include "proxy/tunnel.h"
#include <string.h>

static bool takes_passwords(void *conn)
{
    const struct proxy *proxy = conn;
    return proxy->has_password;
}

static enum admission admit_by_password(void *conn, struct session *session,
                                        const struct credentials *credentials,
                                        struct client_rules *rules)
{
    (void)session;
    const struct proxy *proxy = conn;
    if (proxy->has_password &&
        !(credentials && credentials_equal(credentials, &proxy->credentials)))
        return ADMIT_UNKNOWN;
    *rules = proxy->rules;
    return ADMIT_YES;
}

/* In a sandbox's proxy all clients have the same rules, so `conn` is the proxy itself. */
static const struct auth_ops one_ruleset = {.takes_passwords = takes_passwords,
                                            .admit = admit_by_password};

struct proxy *proxy_new_shared(struct event_base *base, const struct auth_ops *auth_ops,
                               const struct sink *sink, struct error *error)
{
    struct proxy *proxy = allocate(sizeof *proxy, error);
    if (!proxy)
        return NULL;
    proxy->streams.base = base;
    proxy->streams.on_event = session_on_event;
    proxy->sink = sink;
    proxy->auth_ops = auth_ops;
    proxy->shared = auth_ops != &one_ruleset;
    proxy->timeouts = PROXY_DEFAULT_TIMEOUTS;
    proxy->exchanges = (struct exchange_context){base, sink, proxy->shared};
    proxy_add_filter(proxy, &request_rules_filter, NULL);
    proxy_add_filter(proxy, &package_filter, NULL);
    proxy_add_filter(proxy, &git_filter, NULL);
    proxy_add_filter(proxy, &secrets_filter, NULL);
    return proxy;
}

struct proxy *proxy_new(struct event_base *base, const struct ruleset *ruleset,
                        const struct sink *sink, struct error *error)
{
    struct proxy *proxy = proxy_new_shared(base, &one_ruleset, sink, error);
    if (!proxy)
        return NULL;
    proxy_set_ruleset(proxy, ruleset);
    proxy->rules.outbound = outbound_new(base, ruleset->policy, &ruleset->context, sink, error);
    if (proxy->rules.outbound &&
        (!net_rules_packages(ruleset->network)->field ||
         proxy_take_firewall(proxy, package_firewall_open(base, ruleset, error))))
        return proxy;
    proxy_free(proxy);
    return NULL;
}

bool proxy_take_firewall(struct proxy *proxy, struct package_firewall *firewall)
{
    proxy->firewall = firewall;
    proxy_add_filter(proxy, &package_filter, firewall);
    return firewall != NULL;
}

void proxy_set_ruleset(struct proxy *proxy, const struct ruleset *ruleset)
{
    proxy->rules.network = ruleset->network;
    proxy->rules.ssh = ruleset->ssh;
    for (struct session *session = proxy->sessions, *next; session; session = next) {
        const struct endpoint *target = session->unread_target;
        next = session->next;
        if (!target || !termination_find(ruleset->network, NULL, target).reasons)
            continue;
        sink_debug(proxy->sink, "closed a tunnel to %s, whose requests must now be checked",
                   target->host.text);
        session_abort(session);
    }
}

bool proxy_set_issuer(struct proxy *proxy, struct issuer *issuer, struct error *error)
{
    proxy->issuer = issuer;
    return proxy->nghttp2 || (proxy->nghttp2 = http2_library_load(error));
}

bool proxy_set_termination(struct proxy *proxy, struct issuer *issuer, const char *roots,
                           struct error *error)
{
    return proxy_set_issuer(proxy, issuer, error) &&
           outbound_set_roots(proxy->rules.outbound, roots, error);
}

void proxy_set_secrets(struct proxy *proxy, const struct secret_set *secrets)
{
    proxy->rules.secrets = secrets;
}

/* Ends a session at shutdown. A direction that was fully delivered is closed normally. Any other
 * gets a reset, so that a truncated transfer doesn't look complete. */
static void end_session(struct session *session)
{
    bool under_way = session->server.pool && !session->between_requests;
    bool sent = stream_delivered(&session->client, &session->server) && !session->client.reset;
    bool received = stream_delivered(&session->server, &session->client) && !session->server.reset;
    if (sent)
        stream_close(&session->server);
    if (received)
        stream_close(&session->client);
    session_run(session, under_way ? STEP_ABORT : STEP_CLOSE);
}

void proxy_free(struct proxy *proxy)
{
    if (!proxy)
        return;
    for (size_t i = 0; i < proxy->acceptor_count; i++)
        acceptor_free(proxy->acceptors[i]);
    for (struct session *session = proxy->sessions, *next; session; session = next) {
        next = session->next;
        end_session(session);
    }
    side_pool_free(proxy->exchanges.side_pool);
    package_firewall_free(proxy->firewall);
    if (proxy->rules.outbound)
        outbound_free(proxy->rules.outbound);
    stream_pool_close(&proxy->streams);
    exchange_context_close(&proxy->exchanges);
    buffer_free(&proxy->message);
    free(proxy->nghttp2);
    free((void *)proxy->acceptors);
    free(proxy);
}

bool proxy_require_password(struct proxy *proxy, const char *user, const char *password,
                            struct error *error)
{
    if (!credentials_set(&proxy->credentials, user, strlen(user), password, strlen(password)))
        return fail(error, "the proxy's user name and password may each have at most 255 bytes");
    proxy->has_password = true;
    return true;
}

bool proxy_preload(struct proxy *proxy, struct error *error)
{
    return outbound_preload(proxy->rules.outbound, error);
}

void proxy_set_timeouts(struct proxy *proxy, struct proxy_timeouts timeouts)
{
    proxy->timeouts = timeouts;
}

void proxy_set_translation(struct proxy *proxy, proxy_translate *translate, void *argument)
{
    proxy->translate = translate;
    proxy->translate_argument = argument;
}

void proxy_set_naming(struct proxy *proxy, proxy_name_client *name_client, void *argument)
{
    proxy->name_client = name_client;
    proxy->name_argument = argument;
}

void proxy_add_filter(struct proxy *proxy, const struct filter_ops *ops, void *context)
{
    proxy->exchanges.filters[ops->rank] = (struct filter){.ops = ops, .context = context};
}

void proxy_drain(struct proxy *proxy)
{
    proxy->draining = true;
    for (struct session *session = proxy->sessions, *next; session; session = next) {
        next = session->next;
        if (session->between_requests)
            session_run(session, STEP_CLOSE);
    }
}

static enum step read_first_byte(struct session *session)
{
    stream_fill(&session->client, SESSION_INPUT_LIMIT);
    struct cursor in = stream_input(&session->client);
    if (!in.left)
        return session->client.ended || session->expired ? STEP_CLOSE : STEP_WAIT;
    return session_enter(session, cursor_u8(&in) == SOCKS_VERSION ? socks_start : http_start);
}

void proxy_serve(struct proxy *proxy, int client, void *conn)
{
    struct session *session = session_new(proxy, client, conn);
    if (!session)
        return;
    stream_ready(&session->client, EV_READ); /* under load the request has usually arrived */
    session_deadline(session, proxy->timeouts.handshake);
    session_run(session, session_enter(session, read_first_byte));
}

static enum step await_handshake(struct session *session)
{
    const struct transport *tls = stream_transport(&session->client);
    stream_fill(&session->client, 1);
    if (!tls->established && !session->client.ended)
        return session->expired ? STEP_ABORT : STEP_WAIT;
    /* It closes, since a reset could discard the TLS alert that gives the reason. */
    if (!session->proxy->auth_ops->secured(session->conn, tls) || !tls->established)
        return STEP_CLOSE;
    session_deadline(session, session->proxy->timeouts.handshake);
    return session_enter(session, read_first_byte);
}

struct session *proxy_serve_tls(struct proxy *proxy, int client, struct tls_context *context,
                                void *conn)
{
    struct session *session = session_new(proxy, client, conn);
    if (!session)
        return NULL;
    session->stage = await_handshake;
    session_deadline(session, proxy->timeouts.handshake);
    if (stream_push(&session->client, tls_accept(context)) && stream_watch(&session->client))
        return session;
    session_abort(session);
    return NULL;
}

static void on_accepted(void *proxy, int fd, const struct sockaddr *peer)
{
    (void)peer;
    proxy_serve(proxy, fd, proxy);
}

bool proxy_listen(struct proxy *proxy, int listener, struct error *error)
{
    size_t size = (proxy->acceptor_count + 1) * sizeof(struct acceptor *);
    struct acceptor **acceptors = (struct acceptor **)realloc((void *)proxy->acceptors, size);
    if (!acceptors) {
        fd_close(&listener);
        return fail_memory(error);
    }
    proxy->acceptors = acceptors;
    socket_tune_listener(listener, true);
    struct acceptor *acceptor =
        acceptor_new(proxy->streams.base, listener, on_accepted, proxy, error);
    if (acceptor)
        acceptors[proxy->acceptor_count++] = acceptor;
    return acceptor != NULL;
}

static enum step refuse_adopted(struct session *session, struct reply reply, const char *text)
{
    (void)session;
    (void)reply;
    (void)text;
    return STEP_ABORT;
}

void proxy_adopt(struct proxy *proxy, int client, const struct endpoint *target)
{
    static const struct frontend_ops adopted_frontend = {LAYER_TCP, refuse_adopted,
                                                         http_enter_tunnel};
    socket_no_delay(client);
    struct session *session = session_new(proxy, client, proxy);
    if (!session)
        return;
    session->route->frontend = &adopted_frontend;
    session->route->rules = proxy->rules;
    session->route->target = *target;
    session_run(session, route_decide(session));
}

void proxy_join(struct proxy *proxy, int client, int server)
{
    socket_no_delay(client);
    socket_no_delay(server);
    struct session *session = session_new(proxy, client, proxy);
    if (!session) {
        fd_close(&server);
        return;
    }
    session->inbound = true;
    stream_open(&session->server, &proxy->streams, server, session);
    session_run(session, tunnel_start(session));
}
