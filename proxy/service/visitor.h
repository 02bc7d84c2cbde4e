/* A worker's connections: from accepting one, through its PROXY header and TLS handshake, to saying
 * which client it is and whether that is within its limits. */
#pragma once

#include "proxy/service/checker.h"
#include "proxy/service/ledger.h"

/* What the visitors of one worker share. The caller fills in and owns all but the last two. */
struct lobby {
    struct event_base *base;
    const struct settings *settings;
    const struct sink *sink;
    struct ledger *ledger;
    unsigned seat;
    struct proxy *proxy; /* made with visitor_gate */
    struct outbound *outbound;
    struct checker *checker;
    struct tls_pumps *pumps;

    LIST_HEAD(, visitor) visitors;
    unsigned excess; /* visitors over the limit, kept only to be told so */
};

extern const struct gate visitor_gate;

/* An acceptor's callback, whose argument is the lobby. */
void visitor_arrive(void *lobby, int fd, const struct sockaddr *peer);
/* Closes the connections that are left once the proxy has been freed. */
void visitor_dismiss_all(struct lobby *lobby);
