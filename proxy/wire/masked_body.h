/* Masks a response's body, with regard to the messages that it is made of. A client that has part
 * of a message may wait for ever, so nothing is held back past a message's end. No I/O. */
#pragma once

#include "proxy/wire/masker.h"

enum body_format {
    BODY_FORMAT_BYTES,
    BODY_FORMAT_ENVELOPES, /* gRPC and Connect: a byte of flags, a 32-bit length, the message */
    /* A server's frames, with no extension. A fragment that is not a message's last may be split,
     * so only with this format can the output be longer than the input. */
    BODY_FORMAT_WEBSOCKET,
};

/* The caller zeroes it and sets `format`. */
struct masked_body {
    enum body_format format;
    struct buffer held;
    uint8_t header[10]; /* of the current message or frame */
    size_t header_size;
    bool in_payload;
    uint64_t payload_left;
    uint8_t opcode;        /* for the next data frame that is sent */
    struct buffer control; /* the payload of a control frame */
};

void masked_body_free(struct masked_body *body);
/* Appends what may be sent. Returns false if the rest can't be searched, because a message is
 * compressed or malformed. Running out of memory sets `out->failed`. */
bool masked_body_feed(struct masked_body *body, const struct masker *masker, struct cursor piece,
                      bool last, struct buffer *out) MUST_USE;
