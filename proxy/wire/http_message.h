/* Where a proxied HTTP request goes, and the heads that are passed on. Heads are written afresh
 * from what was parsed, so the next hop can't read one differently. No I/O. */
#pragma once

#include "base/buffer.h"
#include "policy/net/host.h"
#include "proxy/wire/http_head.h"

struct http_target {
    struct endpoint endpoint;
    bool tunnel;      /* the method is CONNECT */
    struct span path; /* with its query; points into the request, and may be empty */
};

bool http_target_parse(struct http_target *target, const struct http_head *request,
                       struct error *error) MUST_USE;
/* The URL without its query, which may hold a secret. */
void http_target_describe(const struct http_target *target, struct buffer *out);

/* The next hop, if it is a proxy rather than the origin. */
struct http_parent {
    const char *authorization; /* may be NULL */
};

void http_write_request(struct buffer *out, const struct http_head *request,
                        const struct http_target *target, const struct http_parent *parent);
void http_write_response(struct buffer *out, const struct http_head *response, bool persistent);
/* A text/plain response of the proxy's own, after which it closes. */
void http_write_refusal(struct buffer *out, unsigned status, const char *text, bool with_body);
