/* A worker's connections: from accepting one, through its PROXY header and TLS handshake, to saying
 * which client it is and whether that is within its limits. */
#pragma once

#include "proxy/service/auth.h"
#include "proxy/service/stats.h"

/* What the client connections of one worker share. The caller fills in and owns all but the last
 * two. */
struct frontend {
    struct event_base *base;
    const struct service_config *config;
    const struct sink *sink;
    struct stats *stats;
    unsigned slot;
    struct proxy *proxy; /* made with client_conn_auth_ops */
    struct outbound *outbound;
    struct auth *auth;
    struct tls_pumps *pumps;

    LIST_HEAD(, client_conn) conns;
    unsigned excess; /* client connections over the limit, kept only to be told so */
};

extern const struct auth_ops client_conn_auth_ops;

/* An acceptor's callback, whose argument is the frontend. */
void client_conn_accept(void *frontend, int fd, const struct sockaddr *peer);
/* Closes the connections that are left once the proxy has been freed. */
void client_conn_close_all(struct frontend *frontend);
