/* Private to proxy/: one client connection, and the stages that it goes through.
 *
 *     opening -> http or socks -> decide (ask, dial) -> tunnel, or forward and back to http
 *
 * A stage is called whenever anything has happened, and does all that it can. Only session_run
 * frees a session, so a stage never has it vanish. */
#pragma once

#include "proxy/auth_ops.h"
#include "proxy/dial/outbound.h"
#include "proxy/io/stream.h"
#include "proxy/wire/http_body.h"
#include "proxy/wire/inspect.h"
#include "proxy/wire/socks.h"

/* The most that is read from a peer ahead of its use. */
#define SESSION_INPUT_LIMIT CLIENT_HELLO_WIRE_LIMIT

struct proxy {
    struct stream_pool streams;
    const struct sink *sink;
    const struct auth_ops *auth_ops;
    struct proxy_timeouts timeouts;
    struct session *sessions;
    bool shared, draining;

    /* Unless it is shared: */
    struct client_rules rules;
    proxy_translate *translate;
    void *translate_argument;
    bool has_password;
    struct credentials credentials;
    struct acceptor **acceptors;
    size_t acceptor_count;
};

enum step {
    STEP_WAIT,
    STEP_AGAIN, /* the stage has changed */
    STEP_CLOSE,
    STEP_ABORT, /* both peers see a failure, at once */
};

typedef enum step session_stage(struct session *session);

/* One answer, in the terms of each protocol. */
struct reply {
    unsigned http;
    enum socks_code socks;
};

/* How a client is told of a decision. */
struct frontend_ops {
    enum record_layer layer;
    bool plain_http;
    enum step (*refuse)(struct session *session, struct reply reply, const char *text);
    /* The server's stream is open. */
    enum step (*connected)(struct session *session, const struct dial_result *result);
};

/* A plain HTTP request and its response, and what is kept of them for the next. */
struct exchange {
    struct http_body request, response;
    size_t kept_head; /* left unconsumed, so that the request can be sent again */
    unsigned minor;
    bool persistent, upgrade, answered;
    bool reusable, reused; /* the server's connection */
    bool to_parent;
    char *authorization; /* for the parent; owned */
};

/* The record of a decision whose outcome isn't known yet. */
struct session_log {
    struct record *record; /* owned */
    unsigned status;
    uint64_t started, sent, received;
};

/* What is asked for, and under which rules. */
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
    size_t scanned; /* of the head being read */
    struct exchange exchange;
    struct inspector inspector;
};

struct session {
    struct proxy *proxy;
    struct session *next, **link;
    session_stage *stage;
    void *conn;
    struct request *request; /* NULL once a tunnel has nothing left to judge */
    struct stream client, server;
    struct session_log log;

    struct event timer;
    uint64_t active_at; /* while watching for idleness */
    bool timing, expired, watching_idle;
    bool between_requests;
};

/* session.c */
/* Owns `client`, also when it gives NULL. */
struct session *session_new(struct proxy *proxy, int client, void *conn);
void session_on_event(evutil_socket_t fd, short what, void *session);
/* Acts on a step, runs the stages until one waits, and may free the session. */
void session_run(struct session *session, enum step step);
enum step session_enter(struct session *session, session_stage *stage);
/* `expired` is set after that long. 0 cancels any deadline. */
void session_deadline(struct session *session, uint64_t ms);
/* In place of a deadline: `expired` is set if the transfer is idle for too long. */
void session_watch_idle(struct session *session);
enum admission session_admit(struct session *session, const struct credentials *credentials);
void session_drop_request(struct session *session);
/* Lets the client read all that was written to it, then closes. */
enum step session_finish(struct session *session);
/* `failed` is gone. The other peer gets what was written to it, then a reset. */
enum step session_fail(struct session *session, struct stream *failed);

/* decide.c */
/* Decides on `target`, connects if it may, and answers through the frontend. */
enum step session_decide(struct session *session);
/* Connects again, to a target that has been allowed. */
enum step session_dial(struct session *session);
/* Whether a tunnel may go on with what was found in it. */
bool session_check_finding(struct session *session, const struct finding *finding);

/* The stages that begin each part. */
enum step http_start(struct session *session);
enum step socks_start(struct session *session);
enum step tunnel_start(struct session *session);

/* http_session.c */
enum step http_next_request(struct session *session);
enum step http_refuse(struct session *session, unsigned status, const char *text);
/* forward.c: `result` is NULL if the server's connection is that of the last request. */
enum step forward_start(struct session *session, const struct dial_result *result);
void forward_drop_server(struct session *session);
