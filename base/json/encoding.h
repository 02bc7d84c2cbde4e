/* The Unicode encodings in which editors and shells save text files. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* `{0}` is plain UTF-8. */
struct encoding {
    uint8_t unit; /* 2 for UTF-16, 4 for UTF-32, 0 for UTF-8 */
    bool big_endian;
    bool marked; /* by a byte order mark */
};

/* Appends the text in UTF-8. Without a mark, the first character must be ASCII for a wide encoding
 * to be recognised. UTF-8 is copied unchecked. */
bool encoding_decode(const void *bytes, size_t size, struct encoding *encoding, struct buffer *out,
                     struct error *error) MUST_USE;
/* The reverse, mark included. */
void encoding_encode(const char *text, size_t size, struct encoding encoding, struct buffer *out);
