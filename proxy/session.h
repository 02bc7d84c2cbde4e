/* Private to proxy/: a session is one client connection, with the server connection that serves it.
 * It moves through stages, each of which includes only those to its right:
 *
 *     first byte -> socks -> http -> terminate -> http2, forward -> tunnel -> route -> session
 *
 * Where a session must go back, as to read the next request, the later stage is told where. The
 * session outlives its exchanges: each request is an object of its own (filter/exchange.h).
 *
 * The current stage is called after every event on either socket or the timer. It does all the work
 * that it can without blocking, and returns a step. Only session_run frees a session, so a stage
 * can use its session until it returns. */
#pragma once

#include "policy/net/termination.h"
#include "proxy/filter/exchange.h"
#include "proxy/wire/http_body.h"
#include "proxy/wire/inspect.h"
#include "proxy/wire/socks.h"

/* The most bytes that are buffered from a peer before they are used. */
#define SESSION_INPUT_LIMIT CLIENT_HELLO_WIRE_LIMIT

struct proxy {
    struct stream_pool streams;
    struct exchange_context exchanges;
    struct buffer message; /* what is about to be written; holds nothing between calls */
    const struct sink *sink;
    const struct auth_ops *auth_ops;
    struct proxy_timeouts timeouts;
    struct session *sessions;
    bool shared, draining;
    struct package_firewall *firewall; /* NULL without package rules */
    struct issuer *issuer;             /* may be NULL */
    struct nghttp2 *nghttp2;           /* loaded along with the issuer */
    uint32_t request_counts[64];       /* in terminated tunnels, by a hash of the host */

    /* Only a sandbox's proxy uses the rest. */
    struct client_rules rules;
    proxy_translate *translate;
    void *translate_argument;
    proxy_name_client *name_client;
    void *name_argument;
    bool has_password;
    struct credentials credentials;
    struct acceptor **acceptors;
    size_t acceptor_count;
};

enum step {
    STEP_WAIT,
    STEP_AGAIN, /* run the current stage again, usually a new one */
    STEP_CLOSE,
    STEP_ABORT, /* reset both connections at once */
};

typedef enum step session_stage(struct session *session);

/* One outcome, as an HTTP status and as a SOCKS5 reply code. */
struct reply {
    unsigned http;
    enum socks_code socks;
};

/* How the client's protocol goes on from each outcome of a route. */
struct frontend_ops {
    enum record_layer layer;
    enum step (*refuse)(struct session *session, struct reply reply, const char *text);
    /* Called once the server is connected, or with none for a tunnel that is to be terminated. */
    session_stage *connected;
    /* Only a frontend that forwards requests has these. `allowed` is called in place of connecting,
     * and `next` after a response if the client may send another request. */
    session_stage *allowed, *next;
};

/* How far an exchange has got on its two HTTP/1 connections. */
struct http1_progress {
    struct http_body request, response;
    unsigned minor;
    bool persistent; /* the client's connection is kept afterwards */
    bool reusable;   /* and the server's may be */
    bool sent, repeatable, answered;
    size_t shown; /* bytes of the client's input that were shown to filters as the held body */
    struct http_body shown_body; /* the request's body after those */
    size_t held_sent;            /* of a response that was held whole */
    uint64_t unsent;             /* of a filtered response whose length was announced */
};

/* A tunnel whose far end is the proxy itself. */
struct terminated_tunnel {
    bool open; /* the client's requests now come from inside it */
    session_stage *read_requests;
    size_t hello_short; /* this many bytes are too few for the ClientHello */
    uint32_t requests_before;
    uint64_t greeted_at;
};

/* Where the client wants to go, whether it may, and how the server is reached. */
struct route {
    const struct frontend_ops *frontend;
    struct client_rules rules;
    enum admission admission;
    struct endpoint target;
    bool secure;       /* the proxy speaks TLS to the target */
    bool needs_tunnel; /* a parent proxy mustn't be sent the request itself */

    struct verdict verdict;
    struct termination termination;
    bool report_only, upstream;
    bool approved; /* the user allowed the target when asked */
    void *question;
    struct dial *dial;

    bool reused; /* the server connection has served an earlier request */
    bool to_parent;
    char *authorization; /* for the parent; owned */

    size_t scanned; /* how much of an incomplete head has been searched */
    bool head_only; /* the request's method is HEAD */
    struct http1_progress http1;
    struct terminated_tunnel tunnel;
    struct http2_link *http2; /* NULL unless the tunnel carries HTTP/2 */
    void (*free_http2)(struct http2_link *link);
    struct inspector inspector;
};

/* An audit record that is waiting for its status or its byte counts. */
struct session_log {
    struct record *record; /* owned */
    unsigned status;
    uint64_t started, sent, received;
};

struct session {
    struct proxy *proxy;
    struct session *next, **link;
    session_stage *stage;
    void *conn;
    struct route *route;        /* NULL once a tunnel's inspection is over */
    struct filter_chain *chain; /* the exchange under way, or NULL */
    struct stream client, server;
    /* In a sandbox's proxy, where a tunnel that is not terminated leads, or else NULL. Owned. */
    struct endpoint *unread_target;
    struct session_log log;

    struct event timer;
    uint64_t active_at; /* while watching for idleness */
    bool timing, expired, watching_idle;
    bool between_requests;
    bool inbound;  /* the server is in the sandbox, and the client outside */
    size_t unsent; /* after a failure, what the surviving socket had yet to send */
};

/* Takes ownership of `client`, even when it fails and returns NULL. */
struct session *session_new(struct proxy *proxy, int client, void *conn);
void session_on_event(evutil_socket_t fd, short what, void *session);
/* Acts on a step, runs the stages until one waits, and may free the session. */
void session_run(struct session *session, enum step step);
enum step session_enter(struct session *session, session_stage *stage);
/* Sets `expired` after `ms` milliseconds. 0 cancels any deadline. */
void session_deadline(struct session *session, uint64_t ms);
/* Replaces any deadline with the idle timeout, which sets `expired` when nothing moves for too
 * long. */
void session_watch_idle(struct session *session);
enum admission session_admit(struct session *session, const struct credentials *credentials);
/* Names the program at the client's end, or returns NULL. */
const char *session_program(const struct session *session);

void session_drop_exchange(struct session *session);
void session_drop_route(struct session *session);
void session_drop_server(struct session *session);
/* Drops an idle server connection if the server has closed it or sent something unasked. */
void session_drop_stale_server(struct session *session);
/* Writes the pending audit record, if there is one. */
void session_write_record(struct session *session);
/* Lets the client read all that was written to it, then closes. */
enum step session_finish(struct session *session);
/* Resets `failed`. The other peer gets what was already written to it, and then a reset too. */
enum step session_fail(struct session *session, struct stream *failed);
