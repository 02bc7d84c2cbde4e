/* Builds a body of values, parts of values and other bytes, and cuts it into pieces or WebSocket
 * frames. The result must be what a plain search of the whole body gives. */
#include "proxy/wire/masked_body.h"
#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The first holds the second, the third overlaps itself, and the last is long and not a token. The
 * longest come first. */
static const char *const values[][2] = {
    {"a b\"c/0123456789012345678901234567890123456789012345678901234567890123456789", "long"},
    {"ghp_aaaabbbbcccc", "ghp_PLACEHOLDER1"},
    {"ghp_aaaabbbb", "ghp_PLACEHOLDER2"},
    {"abababab", "SHORTEST"},
};

static void build_body(struct cursor *in, struct buffer *body)
{
    buffer_add_text(body, "");
    for (unsigned parts = cursor_u8(in) % 32; parts; parts--) {
        uint8_t kind = cursor_u8(in), amount = cursor_u8(in);
        const char *value = values[kind / 4 % COUNT_OF(values)][0];
        if (kind % 4 < 2)
            buffer_add(body, value, kind % 4 ? amount % strlen(value) : strlen(value));
        for (unsigned i = 0; kind % 4 == 2 && i < amount; i++)
            buffer_add_char(body, '.');
        if (kind % 4 == 3)
            buffer_add_u8(body, amount);
    }
}

static void mask_plainly(char *text, size_t size)
{
    for (size_t at = 0, step; at < size; at += step) {
        step = 1;
        for (size_t i = 0; step == 1 && i < COUNT_OF(values); i++) {
            size_t length = strlen(values[i][0]);
            if (length > size - at || memcmp(text + at, values[i][0], length) != 0)
                continue;
            memset(text + at, '*', length);
            memcpy(text + at, values[i][1], strnlen(values[i][1], length));
            step = length;
        }
    }
}

static bool feed_in_pieces(const struct masker *masker, enum body_format format, struct cursor wire,
                           struct cursor cuts, struct buffer *out)
{
    struct masked_body body = {format};
    bool fed;
    do {
        size_t size = cuts.left ? cursor_u8(&cuts) : wire.left;
        struct cursor piece = cursor_slice(&wire, size < wire.left ? size : wire.left);
        fed = masked_body_feed(&body, masker, piece, !wire.left, out);
        assert(body.held.size < 3 * strlen(values[0][0]));
    } while (fed && wire.left);
    masked_body_free(&body);
    assert(!out->failed);
    return fed;
}

/* One message, in fragments with pings between them. */
static void add_frames(struct cursor text, struct cursor sizes, struct buffer *wire)
{
    for (unsigned opcode = 2; opcode || text.left; opcode = 0) {
        size_t size = sizes.left ? cursor_u8(&sizes) : text.left;
        size = size < text.left ? size : text.left;
        buffer_add_u8(wire, (uint8_t)(opcode | (size == text.left ? 0x80 : 0)));
        buffer_add_u8(wire, 126);
        buffer_add_u16(wire, (uint16_t)size);
        buffer_add(wire, cursor_bytes(&text, size), size);
        if (size % 3 == 0)
            buffer_add_text(wire, "\x89\x08"
                                  "abababab");
    }
}

static void read_frames(struct cursor wire, struct buffer *message)
{
    bool begun = false, ended = false;
    buffer_add_text(message, "");
    while (wire.left) {
        uint8_t first = cursor_u8(&wire);
        size_t size = cursor_u8(&wire);
        struct cursor payload = cursor_slice(&wire, size == 126 ? cursor_u16(&wire) : size);
        assert(!wire.failed);
        if (first == 0x89) {
            assert(payload.left == 8 && memcmp(payload.at, "SHORTEST", 8) == 0);
            continue;
        }
        assert(!ended && (first & 0x7f) == (begun ? 0 : 2));
        begun = true;
        ended = first & 0x80;
        buffer_add(message, payload.at, payload.left);
    }
    assert(ended);
}

static void assert_same(const struct buffer *a, const struct buffer *b)
{
    assert(a->size == b->size && memcmp(a->data, b->data, a->size) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct masker masker;
    AUTO_BUFFER struct buffer body = {0};
    AUTO_BUFFER struct buffer wire = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer frames = {0};
    AUTO_BUFFER struct buffer message = {0};
    struct cursor in = cursor_over(data, size);
    for (size_t i = masker.forms ? COUNT_OF(values) : 0; i < COUNT_OF(values); i++)
        masker_add(&masker, values[i][0], values[i][1]);
    build_body(&in, &body);
    if (in.failed)
        in = cursor_over(data, size);
    struct cursor text = cursor_over(body.data, body.size);
    add_frames(text, in, &wire);
    assert(feed_in_pieces(&masker, BODY_FORMAT_BYTES, text, in, &bytes));
    assert(feed_in_pieces(&masker, BODY_FORMAT_WEBSOCKET, cursor_over(wire.data, wire.size), in,
                          &frames));
    read_frames(cursor_over(frames.data, frames.size), &message);
    mask_plainly(body.data, body.size);
    assert_same(&bytes, &body);
    assert_same(&message, &body);

    /* A server's framing may be anything. */
    feed_in_pieces(&masker, BODY_FORMAT_WEBSOCKET, cursor_over(data, size), in, &frames);
    feed_in_pieces(&masker, BODY_FORMAT_ENVELOPES, cursor_over(data, size), in, &frames);
    return 0;
}
