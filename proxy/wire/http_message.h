/* Parses the target of a proxied HTTP request, and writes the heads that are forwarded. A head is
 * rebuilt from its parsed form, so the next hop can't read it differently (request smuggling). No
 * I/O. */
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
/* Writes the URL without its query, which may hold a secret. */
void http_target_describe(const struct http_target *target, struct buffer *out);

/* The next hop, if it is a proxy rather than the origin. */
struct http_parent {
    const char *authorization; /* may be NULL */
};

void http_write_request(struct buffer *out, const struct http_head *request,
                        const struct http_target *target, const struct http_parent *parent);
void http_write_response(struct buffer *out, const struct http_head *response, bool persistent);
/* Writes the proxy's own text/plain error response, which announces that the connection will
 * close. */
void http_write_refusal(struct buffer *out, unsigned status, const char *text, bool with_body);
