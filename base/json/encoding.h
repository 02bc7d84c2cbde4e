/* Converts between a text file's bytes and UTF-8. The file's byte order mark (BOM) names its
 * encoding, and a file without one is UTF-8. Nothing is guessed.
 *
 * glibc's iconv loads shared modules, so the sandbox's static init can't call these functions. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* `{0}` is UTF-8 without a BOM. */
struct encoding {
    const char *name; /* iconv's name for it; NULL for UTF-8, which needs no conversion */
    char bom[4];
    size_t bom_size;
};

/* Appends the file's text to `out`, in UTF-8 and without the BOM, and sets `encoding` to what the
 * file had. UTF-8 is not validated here, so that a parser can report the line of a bad byte. */
bool encoding_decode(const void *bytes, size_t size, struct encoding *encoding, struct buffer *out,
                     struct error *error) MUST_USE;
/* Appends the BOM and the text in that encoding. Sets out->failed if it can't. */
void encoding_encode(const char *text, size_t size, struct encoding encoding, struct buffer *out);
