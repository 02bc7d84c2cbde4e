#include "base/json/encoding.h"

#include "base/system_path.h"
#include <errno.h>
#include <iconv.h>

/* UTF-32LE comes before UTF-16LE, whose BOM is the start of its own. The last row matches any
 * file. */
static const struct encoding encodings[] = {
    {"UTF-32LE", {'\xff', '\xfe', 0, 0}, 4}, {"UTF-32BE", {0, 0, '\xfe', '\xff'}, 4},
    {"UTF-16LE", {'\xff', '\xfe'}, 2},       {"UTF-16BE", {'\xfe', '\xff'}, 2},
    {NULL, {'\xef', '\xbb', '\xbf'}, 3},     {0},
};

/* Appends the converted bytes to `out`. On failure, errno has the cause. */
static bool convert(const char *to, const char *from, const char *bytes, size_t size,
                    struct buffer *out)
{
    /* Text grows most from ASCII to UTF-32, where each byte becomes four. */
    AUTO_FREE char *converted = calloc(size + 1, 4);
    if (!converted)
        return false;
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return false;
    char *next = (char *)bytes, *end = converted;
    size_t room = size * 4;
    bool whole = iconv(converter, &next, &size, &end, &room) == 0;
    iconv_close(converter);
    if (whole)
        buffer_add(out, converted, (size_t)(end - converted));
    else
        errno = EILSEQ;
    return whole;
}

bool encoding_decode(const void *bytes, size_t size, struct encoding *encoding, struct buffer *out,
                     struct error *error)
{
    const struct encoding *found = encodings;
    while (found->bom_size &&
           (size < found->bom_size || memcmp(bytes, found->bom, found->bom_size) != 0))
        found++;
    *encoding = *found;
    if (size == found->bom_size)
        return true;
    const char *text = (const char *)bytes + found->bom_size;
    size -= found->bom_size;
    if (!found->bom_size && size >= 2 && memchr(text, '\0', 2))
        return fail(error, "it has NUL bytes, like UTF-16 or UTF-32 without a byte order mark; "
                           "save it as UTF-8");
    if (found->name && !system_path_check_variable("GCONV_PATH", error))
        return false;
    if (!found->name)
        buffer_add(out, text, size);
    else if (!convert("UTF-8", found->name, text, size, out))
        return fail(error, "it has the byte order mark of %s, but %s; save it as UTF-8",
                    found->name,
                    errno == EILSEQ ? "isn't valid in that encoding" : "iconv can't convert that");
    return !out->failed || fail_memory(error);
}

void encoding_encode(const char *text, size_t size, struct encoding encoding, struct buffer *out)
{
    buffer_add(out, encoding.bom, encoding.bom_size);
    if (!encoding.name)
        buffer_add(out, text, size);
    else if (!convert(encoding.name, "UTF-8", text, size, out))
        out->failed = true;
}
