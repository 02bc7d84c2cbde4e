#include "base/digest.h"

#include <sha2.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(DIGEST_SIZE == SHA256_DIGEST_STRING_LENGTH, "libmd fills the whole of `out`");

void digest_text(const char *text, char out[DIGEST_SIZE])
{
    SHA256Data((const uint8_t *)text, strlen(text), out);
}

struct digest_stream {
    SHA2_CTX context;
};

struct digest_stream *digest_stream_new(void)
{
    struct digest_stream *stream = malloc(sizeof *stream);
    if (stream)
        SHA256Init(&stream->context);
    return stream;
}

void digest_stream_add(struct digest_stream *stream, const void *bytes, size_t size)
{
    SHA256Update(&stream->context, bytes, size);
}

void digest_stream_finish(struct digest_stream *stream, char out[DIGEST_SIZE])
{
    SHA256End(&stream->context, out);
}
