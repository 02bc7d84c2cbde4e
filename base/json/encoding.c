#include "base/json/encoding.h"

#include "base/text.h"

#define BYTE_ORDER_MARK 0xfeff
#define REPLACEMENT 0xfffd
#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define FIRST_PAIRED 0x10000
#define LAST_CHARACTER 0x10ffff

static uint32_t read_unit(const uint8_t *bytes, struct encoding encoding)
{
    uint32_t value = 0;
    for (size_t i = 0; i < encoding.unit; i++)
        value = value << 8 | bytes[encoding.big_endian ? i : encoding.unit - 1 - i];
    return value;
}

static struct encoding detect(const uint8_t *bytes, size_t size)
{
    static const struct encoding wide[] = {{4, false}, {4, true}, {2, false}, {2, true}};
    for (size_t i = 0; i < COUNT_OF(wide); i++) {
        uint32_t first = size >= wide[i].unit ? read_unit(bytes, wide[i]) : 0;
        if (first == BYTE_ORDER_MARK || (first > 0 && first < 0x80))
            return (struct encoding){wide[i].unit, wide[i].big_endian, first == BYTE_ORDER_MARK};
    }
    uint32_t first = 0;
    bool marked = size && text_utf8((const char *)bytes, size, &first) && first == BYTE_ORDER_MARK;
    return (struct encoding){.marked = marked};
}

static void add_utf8(struct buffer *out, uint32_t code)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= FIRST_PAIRED);
    buffer_add_u8(out, (uint8_t)(leads[more] | code >> (6 * more)));
    while (more--)
        buffer_add_u8(out, (uint8_t)(0x80 | (code >> (6 * more) & 0x3f)));
}

static bool is_surrogate(uint32_t code, uint32_t half)
{
    return (code & ~0x3ffu) == half;
}

static bool decode_wide(const uint8_t *bytes, size_t size, struct encoding encoding,
                        struct buffer *out)
{
    if (size % encoding.unit)
        return false;
    for (size_t at = encoding.marked ? encoding.unit : 0; at < size; at += encoding.unit) {
        uint32_t code = read_unit(bytes + at, encoding);
        if (encoding.unit == 2 && is_surrogate(code, HIGH_SURROGATE) && at + 2 < size) {
            uint32_t low = read_unit(bytes + (at += 2), encoding);
            if (is_surrogate(low, LOW_SURROGATE))
                code = FIRST_PAIRED + ((code & 0x3ff) << 10 | (low & 0x3ff));
        }
        if (is_surrogate(code, HIGH_SURROGATE) || is_surrogate(code, LOW_SURROGATE) ||
            code > LAST_CHARACTER)
            return false;
        add_utf8(out, code);
    }
    return true;
}

bool encoding_decode(const void *bytes, size_t size, struct encoding *encoding, struct buffer *out,
                     struct error *error)
{
    *encoding = detect(bytes, size);
    size_t mark = encoding->marked ? 3 : 0;
    if (!encoding->unit && size)
        buffer_add(out, (const char *)bytes + mark, size - mark);
    if (encoding->unit && !decode_wide(bytes, size, *encoding, out))
        return fail(error, "it starts as UTF-%d but doesn't go on so; save it as UTF-8",
                    encoding->unit * 8);
    return !out->failed || fail_memory(error);
}

static void add_unit(struct buffer *out, uint32_t value, struct encoding encoding)
{
    for (size_t i = 0; i < encoding.unit; i++)
        buffer_add_u8(out,
                      (uint8_t)(value >> 8 * (encoding.big_endian ? encoding.unit - 1 - i : i)));
}

static void add_wide(struct buffer *out, uint32_t code, struct encoding encoding)
{
    if (encoding.unit == 2 && code >= FIRST_PAIRED) {
        add_unit(out, HIGH_SURROGATE | (code - FIRST_PAIRED) >> 10, encoding);
        code = LOW_SURROGATE | (code & 0x3ff);
    }
    add_unit(out, code, encoding);
}

void encoding_encode(const char *text, size_t size, struct encoding encoding, struct buffer *out)
{
    if (!encoding.unit) {
        if (encoding.marked)
            add_utf8(out, BYTE_ORDER_MARK);
        buffer_add(out, text, size);
        return;
    }
    if (encoding.marked)
        add_wide(out, BYTE_ORDER_MARK, encoding);
    for (size_t at = 0; at < size;) {
        uint32_t code;
        size_t length = text_utf8(text + at, size - at, &code);
        add_wide(out, length ? code : REPLACEMENT, encoding);
        at += length ? length : 1;
    }
}
