/* Finds where the body of an HTTP/1 message ends, as it streams past. Chunk framing is checked
 * byte by byte, and nothing is held back. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "proxy/wire/http_head.h"

/* The size limit of one chunk's size line, and of all the trailer fields together. */
#define HTTP_FRAMING_LIMIT ((size_t)16 << 10)

enum http_body_state {
    BODY_DONE,
    BODY_INVALID,
    BODY_COUNTED,
    BODY_UNTIL_CLOSE,
    BODY_SIZE_START,
    BODY_SIZE,
    BODY_SIZE_SPACE,
    BODY_EXTENSION,
    BODY_SIZE_LF,
    BODY_CHUNK,
    BODY_CHUNK_CR,
    BODY_CHUNK_LF,
    BODY_TRAILER_START,
    BODY_TRAILER_NAME,
    BODY_TRAILER_VALUE,
    BODY_TRAILER_LF,
    BODY_LAST_LF,
};

struct http_body {
    enum http_body_state state;
    uint64_t left;  /* bytes left in the body or the current chunk */
    size_t framing; /* bytes of chunk framing since the last data */
};

struct http_body http_request_body(const struct http_head *request);
struct http_body http_response_body(const struct http_head *response, const char *method);

/* Returns how many of the next bytes are plain data, which can be relayed without being scanned. */
uint64_t http_body_opaque(const struct http_body *body);
void http_body_skip(struct http_body *body, uint64_t size);
/* Returns how many of the bytes belong to the body, stopping short of any that is invalid. */
size_t http_body_scan(struct http_body *body, const void *bytes, size_t size);
/* Like http_body_scan, but takes the body's bytes off `in` and returns their data without the
 * framing. The result points into the input or into `spare`, whose contents are replaced. If that
 * can't grow, the body becomes invalid. */
struct cursor http_body_decode(struct http_body *body, struct cursor *in, struct buffer *spare);
