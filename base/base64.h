/* Base64 with the standard alphabet. None of the libraries that every run loads offers it. */
#pragma once

#include "base/buffer.h"

void base64_encode(struct buffer *out, const void *bytes, size_t size);
/* Returns the size decoded, or 0 if the text is malformed or `most` too small. */
size_t base64_decode(const char *text, size_t size, char *out, size_t most) MUST_USE;
