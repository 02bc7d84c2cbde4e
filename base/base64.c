#include "base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += 3) {
        uint32_t group = 0;
        for (size_t j = 0; j < 3; j++)
            group = group << 8 | (i + j < size ? ((const uint8_t *)bytes)[i + j] : 0);
        for (size_t j = 0; j < 4; j++)
            buffer_add_char(out, (char)(i + j <= size ? digits[group >> (18 - 6 * j) & 63] : '='));
    }
}

size_t base64_decode(const char *text, size_t size, char *out, size_t most)
{
    size_t made = 0;
    uint32_t bits = 0;
    unsigned count = 0;
    while (size && text[size - 1] == '=')
        size--;
    for (size_t i = 0; i < size; i++) {
        const char *digit = memchr(digits, text[i], sizeof digits - 1);
        if (!digit || made == most)
            return 0;
        bits = (bits & 0xff) << 6 | (uint32_t)(digit - digits);
        count += 6;
        if (count >= 8) {
            count -= 8;
            out[made++] = (char)(bits >> count);
        }
    }
    return made;
}
