/* A proxy that is shared by many clients, each with its own rules. The caller accepts the
 * connections and supplies auth_ops, which identify a client and choose its rules. It also supplies
 * an opaque `conn` pointer for each connection, which the proxy passes back to those callbacks. */
#pragma once

#include "policy/net/net_rules.h"
#include "proxy/proxy.h"
#include "proxy/wire/credentials.h"

struct session;
struct tls_context;
struct transport;

/* The rules that apply to one request. Everything that it points to must outlive the connection. */
struct client_rules {
    const struct net_rules *network;
    const struct ssh_rules *ssh;
    const struct secret_set *secrets; /* may be NULL */
    struct outbound *outbound;
    const char *client, *peer; /* names for the audit records; may be NULL */
    /* Set in report-only mode. A denial by `network` is then logged but not enforced, unless these
     * rules deny the request too. */
    const struct net_rules *binding;
};

enum admission {
    ADMIT_YES,
    ADMIT_UNKNOWN, /* the client's credentials are missing or wrong */
    ADMIT_BUSY,    /* the client is over a limit */
    ADMIT_LATER,   /* undecided: the caller will call session_resume, and `admit` runs again */
};

struct auth_ops {
    bool (*takes_passwords)(void *conn);
    /* Called for each request, and fills in `rules`. `credentials` is NULL if none were given. */
    enum admission (*admit)(void *conn, struct session *session,
                            const struct credentials *credentials, struct client_rules *rules);
    /* Called when the connection has ended. May be NULL. */
    void (*leave)(void *conn);
    /* Called when the handshake of proxy_serve_tls has succeeded or failed, but not if it timed
     * out. Returning false ends the connection. */
    bool (*secured)(void *conn, const struct transport *tls);
};

/* A shared proxy writes each record when the tunnel or request ends, with byte counts and duration.
 * Its refusals don't reveal the policy's file names. It borrows its arguments. */
struct proxy *proxy_new_shared(struct event_base *base, const struct auth_ops *auth_ops,
                               const struct sink *sink, struct error *error);
/* Like proxy_set_termination, for a caller that gives its own outbound the roots. */
bool proxy_set_issuer(struct proxy *proxy, struct issuer *issuer, struct error *error) MUST_USE;
/* Serves HTTP or SOCKS5 on one connection. `leave` may be called before this returns. */
void proxy_serve(struct proxy *proxy, int client, void *conn);
/* Like proxy_serve, after a TLS handshake. Returns the session, which lasts until `leave`, or NULL
 * if that has been called already. */
struct session *proxy_serve_tls(struct proxy *proxy, int client, struct tls_context *context,
                                void *conn);
/* Closes the connections that are idle between requests, and turns keep-alive off for the rest. */
void proxy_drain(struct proxy *proxy);
/* Continues a session after ADMIT_LATER. It must not be called from inside an auth_ops callback. */
void session_resume(struct session *session);
/* Resets a session's connections, and calls `leave`. It must not be called from inside a callback
 * for that session. */
void session_abort(struct session *session);
