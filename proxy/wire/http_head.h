/* The head of an HTTP/1 message, parsed strictly: whatever two servers might read differently is
 * refused. A head points into the bytes that it was parsed from. */
#pragma once

#include "proxy/wire/parse.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HTTP_HEAD_LIMIT ((size_t)64 << 10)
#define HTTP_FIELD_LIMIT 256
#define HTTP_METHOD_SIZE 24

struct span {
    const char *at;
    size_t size;
};

struct http_field {
    struct span name, value;
};

struct http_head {
    size_t size;
    unsigned minor; /* of the version: 0 or 1 */
    struct span method, target;
    unsigned status;
    struct span reason;

    bool chunked, has_length;
    uint64_t length;
    bool persistent; /* the sender will keep the connection */
    bool upgrade;

    const char *problem; /* why it is invalid */
    unsigned refusal;    /* the status with which to refuse it */

    size_t field_count;
    struct http_field fields[HTTP_FIELD_LIMIT];
};

/* `*scanned` starts at 0 for each head, and saves searching the same bytes again when more come. */
enum parse_status http_parse_request(struct http_head *head, const void *bytes, size_t size,
                                     size_t *scanned);
enum parse_status http_parse_response(struct http_head *head, const void *bytes, size_t size,
                                      size_t *scanned);

/* Judges from the first line, or its first kibibyte, whether the bytes begin an HTTP/1 request.
 * Other protocols' clients would wait for an answer long before they had sent a whole head. */
enum parse_status http_check_opening(const void *bytes, size_t size);

/* The value of the first field of that name; its `at` is NULL if there is none. */
struct span http_field(const struct http_head *head, const char *name);
/* Takes the next item off a comma-separated list. False at its end. */
bool http_list_next(struct span *list, struct span *item);
bool http_is_token_char(char c);
bool http_is_token(struct span span);
bool http_is_text(struct span span);
/* Whether a request line's target may consist of these characters. */
bool http_is_target(struct span span);
/* Whether a field's value may contain this character. */
bool http_is_text_char(char c);

struct span span_of(const char *text);
/* Both ignore letter case. */
bool span_equal(struct span a, struct span b);
bool span_is(struct span span, const char *text);
