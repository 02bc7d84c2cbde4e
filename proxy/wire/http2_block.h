/* An HTTP/2 header block, after HPACK, and its conversion from and to the messages of
 * http_message.h. The caller has checked HTTP/2's own rules, such as which pseudo-fields a block
 * must have. No I/O. */
#pragma once

#include "proxy/wire/http_message.h"

/* `{0}` is an empty block. It has the limits of an HTTP/1 head. */
struct http2_block {
    struct http_fields pseudo; /* named without their colon */
    struct http_fields fields;
    size_t size;
    bool too_large; /* further fields are dropped */
};

void http2_block_free(struct http2_block *block);
void http2_block_add(struct http2_block *block, struct span name, struct span value);
/* Whether every field that was added is there. */
bool http2_block_is_whole(const struct http2_block *block);

/* Like http_request_from_head inside a tunnel. `ends` says that no body follows. */
bool http2_block_to_request(const struct http2_block *block, bool ends,
                            const struct http_origin *origin, struct http_request *request,
                            struct error *error) MUST_USE;
/* Fills a zeroed response, unless the block is unusable. */
bool http2_block_to_response(const struct http2_block *block, struct http_response *response)
    MUST_USE;

/* These fill an empty block, which is not whole if an edit of the message had failed. */
void http2_block_from_request(struct http2_block *block, const struct http_request *request);
void http2_block_from_response(struct http2_block *block, const struct http_response *response);
/* A gRPC client shows no response's body, so it is refused by a status in a block that ends the
 * stream. `text` is the body of the refusal that any other client would get. */
bool http2_is_grpc(const struct http_request *request);
void http2_block_for_grpc_refusal(struct http2_block *block, unsigned status, struct span text);
