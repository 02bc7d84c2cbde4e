/* One HTTP/2 connection, to a client or to a server: libnghttp2 over a stream. Its callbacks only
 * put what arrives into each HTTP/2 stream's `struct http2_half`, and take from there what is to be
 * sent, so no filter ever runs inside the library.
 *
 * Backpressure is by the stream: a sender gets window back only as its bytes are used. The
 * connection's window is given back at once, so that a stalled stream holds up no other. */
#pragma once

#include "proxy/http2/library.h"
#include "proxy/io/stream.h"
#include "proxy/wire/http2_block.h"
#include <sys/queue.h>

/* How many streams a client may have open on one connection. */
#define HTTP2_STREAM_LIMIT 100
/* Each stream's window. The proxy holds up to one and a half times as much of it. */
#define HTTP2_WINDOW (256 << 10)

struct http2_queue {
    struct buffer bytes;
    size_t used;
};

struct cursor http2_queue_left(const struct http2_queue *queue);
void http2_queue_add(struct http2_queue *queue, struct cursor piece);
void http2_queue_consume(struct http2_queue *queue, size_t size);

/* One HTTP/2 stream, and so one side of an exchange. `{0}` has not been opened. */
struct http2_half {
    LIST_ENTRY(http2_half) link;
    struct http2_peer *peer; /* NULL unless the stream is open */
    int32_t id;

    /* What the peer has sent. An interim response leaves no trace but `invited`. */
    struct http2_block head, trailers;
    struct http2_queue in;
    bool has_head, ends_at_head, ended, invited;
    size_t owed; /* bytes for which it has yet to get its window back */
    uint64_t received;
    bool closed, was_reset;
    uint32_t error_code;

    /* What is to be sent to it. The queue and the trailers are borrowed until the stream closes. */
    struct http2_queue *out;
    const struct http_fields *out_trailers;
    bool out_complete; /* nothing more will be added to `out` */
    bool deferred, out_ended, resetting;
    uint64_t sent;
};

struct http2_peer {
    const struct nghttp2 *api;
    nghttp2_session *session; /* NULL while it is closed */
    struct stream *stream;
    LIST_HEAD(, http2_half) halves;
    bool going_away; /* either end has sent GOAWAY */
    /* Only towards a client: returns a zeroed half for its new stream, or NULL to reset that. */
    struct http2_half *(*accept)(void *owner);
    void *owner;
};

/* The caller has set `api` and `stream`, and towards a client `accept` and `owner`. */
bool http2_peer_open(struct http2_peer *peer) MUST_USE;
/* Closes every half too, but not the stream. */
void http2_peer_close(struct http2_peer *peer);
/* Both return false if the connection is of no more use. `spare` is scratch space, and `moved` is
 * set if anything was sent. */
bool http2_peer_receive(struct http2_peer *peer) MUST_USE;
bool http2_peer_send(struct http2_peer *peer, struct buffer *spare, bool *moved) MUST_USE;
/* Whether so few frames are waiting that another request may be queued. */
bool http2_peer_has_room(const struct http2_peer *peer);
void http2_peer_go_away(struct http2_peer *peer);

/* These send a head, and then `half->out` unless that is NULL. */
bool http2_half_request(struct http2_half *half, struct http2_peer *peer,
                        const struct http2_block *block) MUST_USE;
bool http2_half_respond(struct http2_half *half, const struct http2_block *block) MUST_USE;
/* Sends 100 Continue. */
void http2_half_invite(struct http2_half *half);
/* Call this when `out` has grown or become complete, or `in` has shrunk. With `holding`, the peer
 * gets its window back however much `in` holds. */
void http2_half_update(struct http2_half *half, bool holding);
void http2_half_reset(struct http2_half *half, uint32_t error_code);
/* Cancels the stream if it is still open. */
void http2_half_free(struct http2_half *half);
