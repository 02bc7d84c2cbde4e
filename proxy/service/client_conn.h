/* A worker's client connections: accepting one, reading its PROXY header, the TLS handshake,
 * identifying the client and enforcing its limits. */
#pragma once

#include "proxy/service/auth.h"
#include "proxy/service/stats.h"

/* State that all client connections of a worker share. The caller sets and owns every member but
 * the last. */
struct frontend {
    struct event_base *base;
    const struct service_config *config;
    const struct sink *sink;
    struct stats *stats;
    unsigned slot;
    struct proxy *proxy; /* made with client_conn_auth_ops */
    struct outbound *outbound;
    struct auth *auth;
    struct peers *peers;

    LIST_HEAD(, client_conn) conns;
};

extern const struct auth_ops client_conn_auth_ops;

/* The callback for an acceptor. */
void client_conn_accept(void *frontend, int fd, const struct sockaddr *peer);
/* Closes the connections that are left once the proxy has been freed. */
void client_conn_close_all(struct frontend *frontend);
