#include "base/digest.h"

#include <sha2.h>
#include <string.h>

_Static_assert(DIGEST_SIZE == SHA256_DIGEST_STRING_LENGTH, "libmd fills the whole of `out`");

void digest_text(const char *text, char out[DIGEST_SIZE])
{
    SHA256Data((const uint8_t *)text, strlen(text), out);
}
