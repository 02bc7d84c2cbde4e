/* Blocking reads of the packets of SFTP and of the agent's protocol: a 32-bit length, then a body.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* Replaces `packet` with the next one, its length included. False at the end of the input, or if
 * the body is longer than `most`. */
bool packet_read(int fd, size_t most, struct buffer *packet) MUST_USE;
struct cursor packet_body(const struct buffer *packet);
