#include "proxy/wire/http_body.h"

#include "base/ascii.h"
#include <string.h>

struct http_body http_request_body(const struct http_head *request)
{
    if (request->chunked)
        return (struct http_body){.state = BODY_SIZE_START};
    return (struct http_body){.state = request->length ? BODY_COUNTED : BODY_DONE,
                              .left = request->length};
}

struct http_body http_response_body(const struct http_head *response, const char *method)
{
    unsigned status = response->status;
    if (status < 200 || status == 204 || status == 304 || strcmp(method, "HEAD") == 0)
        return (struct http_body){.state = BODY_DONE};
    if (!response->chunked && !response->has_length)
        return (struct http_body){.state = BODY_UNTIL_CLOSE};
    return http_request_body(response);
}

uint64_t http_body_opaque(const struct http_body *body)
{
    if (body->state == BODY_UNTIL_CLOSE)
        return UINT64_MAX;
    return body->state == BODY_COUNTED || body->state == BODY_CHUNK ? body->left : 0;
}

void http_body_skip(struct http_body *body, uint64_t size)
{
    if (!size || body->state == BODY_UNTIL_CLOSE)
        return;
    body->framing = 0;
    body->left -= size;
    if (!body->left)
        body->state = body->state == BODY_CHUNK ? BODY_CHUNK_CR : BODY_DONE;
}

static enum http_body_state after_size(char c)
{
    if (c == ' ' || c == '\t')
        return BODY_SIZE_SPACE;
    if (c == ';')
        return BODY_EXTENSION;
    return c == '\r' ? BODY_SIZE_LF : BODY_INVALID;
}

static enum http_body_state in_size(struct http_body *body, char c)
{
    int digit = hex_digit(c);
    if (digit < 0)
        return body->state == BODY_SIZE ? after_size(c) : BODY_INVALID;
    if (body->left > INT64_MAX >> 4)
        return BODY_INVALID;
    body->left = body->left << 4 | (unsigned)digit;
    return BODY_SIZE;
}

static enum http_body_state expect(bool met, enum http_body_state next)
{
    return met ? next : BODY_INVALID;
}

static enum http_body_state next_state(struct http_body *body, char c)
{
    switch (body->state) {
    case BODY_SIZE_START:
    case BODY_SIZE:
        return in_size(body, c);
    case BODY_SIZE_SPACE:
        return after_size(c);
    case BODY_EXTENSION:
        return c == '\r' ? BODY_SIZE_LF : expect(http_is_text_char(c), BODY_EXTENSION);
    case BODY_SIZE_LF:
        return expect(c == '\n', body->left ? BODY_CHUNK : BODY_TRAILER_START);
    case BODY_CHUNK_CR:
        return expect(c == '\r', BODY_CHUNK_LF);
    case BODY_CHUNK_LF:
        return expect(c == '\n', BODY_SIZE_START);
    case BODY_TRAILER_START:
        return c == '\r' ? BODY_LAST_LF : expect(http_is_token_char(c), BODY_TRAILER_NAME);
    case BODY_TRAILER_NAME:
        return c == ':' ? BODY_TRAILER_VALUE : expect(http_is_token_char(c), BODY_TRAILER_NAME);
    case BODY_TRAILER_VALUE:
        return c == '\r' ? BODY_TRAILER_LF : expect(http_is_text_char(c), BODY_TRAILER_VALUE);
    case BODY_TRAILER_LF:
        return expect(c == '\n', BODY_TRAILER_START);
    case BODY_LAST_LF:
        return expect(c == '\n', BODY_DONE);
    default:
        return BODY_INVALID;
    }
}

size_t http_body_scan(struct http_body *body, const void *bytes, size_t size)
{
    const char *text = bytes;
    size_t at = 0;
    while (at < size && body->state != BODY_DONE && body->state != BODY_INVALID) {
        uint64_t opaque = http_body_opaque(body);
        if (opaque) {
            size_t data = opaque < size - at ? (size_t)opaque : size - at;
            http_body_skip(body, data);
            at += data;
            continue;
        }
        body->state = expect(++body->framing <= HTTP_FRAMING_LIMIT, next_state(body, text[at]));
        at += body->state != BODY_INVALID;
    }
    return at;
}

static struct cursor take_data(struct http_body *body, struct cursor *in)
{
    uint64_t opaque = http_body_opaque(body);
    struct cursor data = cursor_slice(in, opaque < in->left ? (size_t)opaque : in->left);
    http_body_skip(body, data.left);
    return data;
}

struct cursor http_body_decode(struct http_body *body, struct cursor *in, struct buffer *spare)
{
    if (body->state == BODY_COUNTED || http_body_opaque(body) >= in->left)
        return take_data(body, in);
    if (spare->failed)
        buffer_free(spare);
    buffer_truncate(spare, 0);
    while (in->left && body->state != BODY_DONE && body->state != BODY_INVALID) {
        struct cursor data = take_data(body, in);
        if (data.left)
            buffer_add(spare, data.at, data.left);
        else
            cursor_bytes(in, http_body_scan(body, in->at, 1));
    }
    if (spare->failed)
        body->state = BODY_INVALID;
    return cursor_over(buffer_text(spare), spare->size);
}
