#include "proxy/wire/masked_body.h"

#include "base/wipe.h"

enum {
    ENVELOPE_HEADER_SIZE = 5,
    ENVELOPE_COMPRESSED = 0x01,
    /* RFC 6455, section 5.2. These are in a frame's first byte, */
    FRAME_FINAL = 0x80,
    FRAME_RESERVED = 0x70,
    FRAME_CONTROL = 0x08,
    FRAME_OPCODE = 0x0f,
    /* and these in its second. */
    FRAME_MASKED = 0x80,
    FRAME_LENGTH_16 = 126,
    FRAME_LENGTH_64 = 127,
};

void masked_body_free(struct masked_body *body)
{
    wipe_buffer(&body->held);
    wipe_buffer(&body->control);
}

/* Returns whether the header now has `size` bytes. */
static bool fill_header(struct masked_body *body, struct cursor *in, size_t size)
{
    while (body->header_size < size && in->left)
        body->header[body->header_size++] = cursor_u8(in);
    return body->header_size >= size;
}

static struct cursor take_payload(struct masked_body *body, struct cursor *in)
{
    size_t size = body->payload_left < in->left ? (size_t)body->payload_left : in->left;
    body->payload_left -= size;
    body->in_payload = body->payload_left > 0;
    if (!body->in_payload)
        body->header_size = 0;
    return cursor_slice(in, size);
}

/* Only follows the lengths. The headers are masked with the rest, in case they are none. */
static bool follow_envelopes(struct masked_body *body, struct cursor in)
{
    while (in.left) {
        if (!body->in_payload) {
            if (!fill_header(body, &in, ENVELOPE_HEADER_SIZE))
                break;
            struct cursor header = cursor_over(body->header, ENVELOPE_HEADER_SIZE);
            if (cursor_u8(&header) & ENVELOPE_COMPRESSED)
                return false;
            body->payload_left = cursor_u32(&header);
        }
        take_payload(body, &in);
    }
    return true;
}

static void add_frame_header(struct buffer *out, unsigned first_byte, uint64_t length)
{
    buffer_add_u8(out, (uint8_t)first_byte);
    if (length < FRAME_LENGTH_16) {
        buffer_add_u8(out, (uint8_t)length);
    } else if (length <= UINT16_MAX) {
        buffer_add_u8(out, FRAME_LENGTH_16);
        buffer_add_u16(out, (uint16_t)length);
    } else {
        buffer_add_u8(out, FRAME_LENGTH_64);
        buffer_add_u64(out, length);
    }
}

static bool fill_frame_header(struct masked_body *body, struct cursor *in)
{
    if (!fill_header(body, in, 2))
        return false;
    uint8_t length = body->header[1];
    return fill_header(body, in,
                       length == FRAME_LENGTH_64   ? 10
                       : length == FRAME_LENGTH_16 ? 4
                                                   : 2);
}

/* A message's last frame takes along what earlier ones held back, so its length is known now. */
static bool begin_frame(struct masked_body *body, struct buffer *out)
{
    struct cursor header = cursor_over(body->header, body->header_size);
    uint8_t first = cursor_u8(&header), length = cursor_u8(&header);
    body->payload_left = length == FRAME_LENGTH_64   ? cursor_u64(&header)
                         : length == FRAME_LENGTH_16 ? cursor_u16(&header)
                                                     : length;
    if (first & FRAME_RESERVED || length & FRAME_MASKED || body->payload_left > INT64_MAX / 2)
        return false;
    if (first & FRAME_CONTROL)
        return first & FRAME_FINAL && length < FRAME_LENGTH_16;
    if (first & FRAME_OPCODE)
        body->opcode = first & FRAME_OPCODE;
    if (first & FRAME_FINAL) {
        add_frame_header(out, FRAME_FINAL | body->opcode, body->held.size + body->payload_left);
        body->opcode = 0;
    }
    return true;
}

/* A control frame may come between two fragments, and is a text of its own. */
static void add_control_payload(struct masked_body *body, const struct masker *masker,
                                struct cursor payload, struct buffer *out)
{
    struct buffer *control = &body->control;
    buffer_add(control, payload.at, payload.left);
    out->failed |= control->failed;
    if (body->in_payload || control->failed)
        return;
    masker_overwrite(masker, control->data, control->size);
    add_frame_header(out, body->header[0], control->size);
    buffer_add(out, control->data, control->size);
    buffer_truncate(control, 0);
}

static void add_fragment(struct masked_body *body, const struct masker *masker,
                         struct cursor payload, struct buffer *out)
{
    AUTO_BUFFER struct buffer settled = {0};
    masker_feed(masker, &body->held, payload, false, &settled);
    out->failed |= settled.failed;
    if (!settled.size)
        return;
    add_frame_header(out, body->opcode, settled.size);
    buffer_add(out, settled.data, settled.size);
    body->opcode = 0;
}

static bool feed_frames(struct masked_body *body, const struct masker *masker, struct cursor in,
                        struct buffer *out)
{
    while (in.left) {
        if (!body->in_payload && !fill_frame_header(body, &in))
            break;
        if (!body->in_payload && !begin_frame(body, out))
            return false;
        struct cursor payload = take_payload(body, &in);
        if (body->header[0] & FRAME_CONTROL)
            add_control_payload(body, masker, payload, out);
        else if (body->header[0] & FRAME_FINAL)
            masker_feed(masker, &body->held, payload, !body->in_payload, out);
        else
            add_fragment(body, masker, payload, out);
    }
    return true;
}

bool masked_body_feed(struct masked_body *body, const struct masker *masker, struct cursor piece,
                      bool last, struct buffer *out)
{
    if (body->format == BODY_FORMAT_WEBSOCKET)
        return feed_frames(body, masker, piece, out);
    bool enveloped = body->format == BODY_FORMAT_ENVELOPES;
    if (enveloped && !follow_envelopes(body, piece))
        return false;
    masker_feed(masker, &body->held, piece, last || (enveloped && !body->header_size), out);
    return true;
}
