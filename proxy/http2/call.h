/* Carries one exchange over HTTP/2: it joins a stream of the client's to one on the server's
 * connection, with the filters between them. A request's trailers are dropped, since no filter sees
 * them. */
#pragma once

#include "proxy/http2/peer.h"
#include "proxy/session.h"

enum call_state {
    CALL_OPENING, /* its head has yet to arrive */
    CALL_FILTERING_REQUEST,
    CALL_AWAITING_SERVER, /* it is allowed, and waits for http2_call_send */
    CALL_AWAITING_RESPONSE,
    CALL_FILTERING_RESPONSE,
    CALL_RELAYING,
    CALL_OVER, /* the client has been given all that it will get */
};

struct http2_call {
    TAILQ_ENTRY(http2_call) link;
    struct session *session;
    enum call_state state;
    struct filter_chain *chain;
    struct http2_half client, server;
    size_t shown;                /* bytes of the request's body that filters have been shown */
    struct http2_queue filtered; /* for the client, unless the server's bytes go to it unchanged */
    bool invited, body_finished;

    struct record *record; /* owned; waiting to be written */
    unsigned status;
    uint64_t started;
};

struct http2_call *http2_call_new(struct session *session);
/* Writes its record, and cancels its streams. */
void http2_call_free(struct http2_call *call);
/* Does all that can be done without waiting. */
void http2_call_advance(struct http2_call *call);

/* For CALL_AWAITING_SERVER: each of these ends that state. */
void http2_call_send(struct http2_call *call, struct http2_peer *server);
void http2_call_fail(struct http2_call *call, const struct dial_result *result);
/* Tells the client that it may safely try again on another connection. */
void http2_call_turn_away(struct http2_call *call);
