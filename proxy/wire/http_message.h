/* Requests and responses in the one form that the proxy works on, whatever protocol carried them.
 * A message owns its parts and can be edited. It holds no hop-by-hop field, no Host and no framing
 * field: what is forwarded is rebuilt from this form, so the next hop can't read it differently
 * (request smuggling). This file also converts from and to HTTP/1. No I/O. */
#pragma once

#include "base/buffer.h"
#include "policy/net/host.h"
#include "proxy/wire/http_fields.h"

/* What a head says of its body's size. With neither flag a request has no body. */
struct http_framing {
    bool has_length;
    bool streamed; /* the sender marks the end: chunks in HTTP/1.1 */
    uint64_t length;
};

struct http_request {
    char method[HTTP_METHOD_SIZE];
    struct endpoint target;
    bool secure;  /* https: the server is reached by verified TLS or not at all */
    char *path;   /* with its query, as the client wrote it; starts with a slash. NULL in CONNECT */
    bool upgrade; /* it asks to switch protocols, and has Upgrade and Connection fields */
    struct http_fields fields;
    struct http_framing framing;
};

struct http_response {
    unsigned status;
    char *phrase;
    struct http_fields fields;
    struct http_framing framing;
};

void http_request_free(struct http_request *request);
void http_response_free(struct http_response *response);
static inline bool http_request_has_body(const struct http_request *request)
{
    return request->framing.streamed || request->framing.length > 0;
}
/* Writes the host, and the port unless it is the scheme's own. */
void http_request_add_authority(struct buffer *out, const struct http_request *request);
/* Writes the URL without its query, which may hold a secret, and with at most 512 bytes of path. */
void http_request_describe(const struct http_request *request, struct buffer *out);
/* Copies the phrase, or takes the status's usual one if it is NULL. What a status line can't carry
 * becomes a question mark. */
void http_response_set_status(struct http_response *response, unsigned status, const char *phrase);

/* Where a tunnel leads whose requests the proxy reads. */
struct http_origin {
    struct endpoint endpoint;
    bool secure;
};

/* Fills a zeroed request, which the caller frees even on failure. If `origin` is NULL the head was
 * sent to a proxy, and must be CONNECT or have a whole URL. Otherwise it was sent inside a tunnel,
 * and `target` is what its URL or Host field names, for the caller to compare with the origin. */
bool http_request_from_head(struct http_request *request, const struct http_head *head,
                            const struct http_origin *origin, struct error *error) MUST_USE;
/* Fills a zeroed response. Running out of memory shows in `fields.failed`. */
void http_response_from_head(struct http_response *response, const struct http_head *head);

/* The HTTP/1 connection on which a request leaves. */
struct http_hop {
    unsigned minor; /* of the version */
    bool persistent;
    bool to_parent;            /* it leads to a proxy, which wants the whole URL */
    const char *authorization; /* for that proxy; may be NULL */
};

/* These set `out->failed` if an edit of the message had failed. */
void http_write_request(struct buffer *out, const struct http_request *request,
                        const struct http_hop *hop);
void http_write_response(struct buffer *out, const struct http_response *response, bool persistent);
/* Fills a zeroed response as the head of the proxy's own text/plain answer of `size` bytes. */
void http_response_for_text(struct http_response *response, unsigned status, const char *phrase,
                            size_t size);
