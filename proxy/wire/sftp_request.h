/* Tells the requests of SFTP version 3 that only read from all others. No I/O. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

#define SFTP_MAX_PACKET ((size_t)256 << 10) /* as in OpenSSH */

enum sftp_use {
    SFTP_READS,
    SFTP_MAY_WRITE,
    SFTP_MALFORMED
};

/* `packet` is what follows the length. For SFTP_MAY_WRITE, `stand_in` gets a packet, with its
 * length, to send in its place: an extension that no server has. The server's own refusal then
 * comes at the right place among its replies, and those need not be read. */
enum sftp_use sftp_request_check(struct cursor packet, struct buffer *stand_in);
