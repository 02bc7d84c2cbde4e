/* A proxy for many clients, each with rules of its own. Whoever accepts the connections supplies a
 * gate, which says who a client is and what binds it, and a `conn` for each connection, which
 * the proxy only hands back. */
#pragma once

#include "policy/net/net_rules.h"
#include "proxy/proxy.h"
#include "proxy/wire/credentials.h"

struct session;

/* What binds one request. What it points to must outlive the connection. */
struct client_rules {
    const struct net_rules *network;
    const struct ssh_rules *ssh;
    struct outbound *outbound;
    const char *client, *peer; /* for the records; may be NULL */
    /* If set, a denial is only reported, unless a denial by these rules stands behind it. */
    const struct net_rules *binding;
};

enum admission {
    ADMIT_YES,
    ADMIT_UNKNOWN, /* it must give credentials, or other ones */
    ADMIT_BUSY,    /* it is over a limit */
    ADMIT_LATER,   /* the gate will call session_resume, and then be asked again */
};

struct auth_ops {
    bool (*takes_passwords)(void *conn);
    /* Asked for each request. `credentials` is NULL if none were given. */
    enum admission (*admit)(void *conn, struct session *session,
                            const struct credentials *credentials, struct client_rules *rules);
    /* The connection has ended. May be NULL. */
    void (*leave)(void *conn);
};

/* Its records are made when a tunnel or request ends, with bytes and duration, and its refusals
 * name no file. It borrows its arguments. */
struct proxy *proxy_new_shared(struct event_base *base, const struct auth_ops *auth_ops,
                               const struct sink *sink, struct error *error);
/* Serves HTTP or SOCKS5 on one connection. `leave` may be called before this returns. */
void proxy_serve(struct proxy *proxy, int client, void *conn);
/* Closes the connections that are between requests, and keeps no more alive. */
void proxy_drain(struct proxy *proxy);
/* Not from within a call of the gate. */
void session_resume(struct session *session);
