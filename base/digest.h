/* SHA-256 from libmd, for telling whether a file has changed. OpenSSL has it too, but loading that
 * would add a quarter to the start-up of every run in a trusted project. */
#pragma once

#include <stddef.h>

#define DIGEST_SIZE 65

/* Writes the digest of `text` as 64 lower-case hexadecimal digits and a NUL. */
void digest_text(const char *text, char out[DIGEST_SIZE]);

/* The same for bytes that come in pieces. The caller frees the stream, which is NULL if memory ran
 * out. */
struct digest_stream *digest_stream_new(void);
void digest_stream_add(struct digest_stream *stream, const void *bytes, size_t size);
void digest_stream_finish(struct digest_stream *stream, char out[DIGEST_SIZE]);
