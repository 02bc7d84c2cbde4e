/* Private to proxy/: a session is one client connection, and moves through these stages.
 *
 *     first byte -> http or socks -> decide (ask, dial) -> tunnel, or forward and back to http
 *
 * The current stage is called after every event on either socket or the timer. It does all the work
 * that it can without blocking, and returns a step. Only session_run frees a session, so a stage
 * can use its session until it returns. */
#pragma once

#include "proxy/auth_ops.h"
#include "proxy/dial/outbound.h"
#include "proxy/io/stream.h"
#include "proxy/wire/http_body.h"
#include "proxy/wire/inspect.h"
#include "proxy/wire/socks.h"

/* The most bytes that are buffered from a peer before they are used. */
#define SESSION_INPUT_LIMIT CLIENT_HELLO_WIRE_LIMIT

struct proxy {
    struct stream_pool streams;
    const struct sink *sink;
    const struct auth_ops *auth_ops;
    struct proxy_timeouts timeouts;
    struct session *sessions;
    bool shared, draining;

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

/* How the client's protocol reports a refusal or a successful connection. */
struct frontend_ops {
    enum record_layer layer;
    bool plain_http;
    enum step (*refuse)(struct session *session, struct reply reply, const char *text);
    /* Called once the stream to the server is open. */
    enum step (*connected)(struct session *session, const struct dial_result *result);
};

/* The state of a plain HTTP request and its response. Part of it carries over to the next request
 * on the connection. */
struct exchange {
    struct http_body request, response;
    size_t kept_head; /* bytes of the head left in the input, so that it can be retried */
    unsigned minor;
    bool persistent, upgrade, answered;
    bool reusable, reused; /* whether the server connection can be, and was, kept alive */
    bool to_parent;
    char *authorization; /* for the parent; owned */
};

/* An audit record that is waiting for its status or its byte counts. */
struct session_log {
    struct record *record; /* owned */
    unsigned status;
    uint64_t started, sent, received;
};

/* What the client asked for, and the rules that apply to it. */
struct request {
    const struct frontend_ops *frontend;
    struct client_rules rules;
    enum admission admission;
    struct endpoint target;
    char action[HTTP_METHOD_SIZE];
    char *url; /* of a plain request; owned */
    struct verdict verdict;
    bool report_only, needs_tunnel;
    void *question;
    struct dial *dial;
    size_t scanned; /* how much of an incomplete head has been searched */
    struct exchange exchange;
    struct inspector inspector;
};

struct session {
    struct proxy *proxy;
    struct session *next, **link;
    session_stage *stage;
    void *conn;
    struct request *request; /* NULL once a tunnel's inspection is over */
    struct stream client, server;
    struct session_log log;

    struct event timer;
    uint64_t active_at; /* while watching for idleness */
    bool timing, expired, watching_idle;
    bool between_requests;
    bool inbound;  /* the server is in the sandbox, and the client outside */
    size_t unsent; /* after a failure, what the surviving socket had yet to send */
};

/* session.c */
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
void session_drop_request(struct session *session);
/* Lets the client read all that was written to it, then closes. */
enum step session_finish(struct session *session);
/* Resets `failed`. The other peer gets what was already written to it, and then a reset too. */
enum step session_fail(struct session *session, struct stream *failed);

/* decide.c */
/* Checks the request's target, connects if it is allowed, and replies through the frontend. */
enum step session_decide(struct session *session);
/* Opens a new connection to a target that has already been allowed. */
enum step session_dial(struct session *session);
/* Checks a ClientHello or SSH banner that the inspector found. Returns whether the tunnel may
 * continue. */
bool session_check_finding(struct session *session, const struct finding *finding);

/* The first stage of each protocol. */
enum step http_start(struct session *session);
enum step socks_start(struct session *session);
enum step tunnel_start(struct session *session);

/* http_session.c */
enum step http_next_request(struct session *session);
enum step http_refuse(struct session *session, unsigned status, const char *text);
/* forward.c: `result` is NULL when the previous request's server connection is reused. */
enum step forward_start(struct session *session, const struct dial_result *result);
void forward_drop_server(struct session *session);
