#include "base/text.h"

#include "base/ascii.h"
#include <stdio.h>
#include <string.h>

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && memcmp(text + length - tail, suffix, tail) == 0;
}

bool text_copy(char *out, size_t size, const char *text)
{
    if (!size)
        return false;
    size_t length = strnlen(text, size - 1);
    bool whole = text[length] == '\0';
    memmove(out, text, length);
    out[length] = '\0';
    return whole;
}

bool text_format(char *out, size_t size, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    int length = vsnprintf(out, size, format, list);
    va_end(list);
    return length >= 0 && (size_t)length < size;
}

bool text_number(const char *text, size_t length, uint64_t most, uint64_t *value)
{
    uint64_t number = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] < '0' || text[i] > '9' || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, text[i] - '0', &number))
            return false;
    }
    if (!length || number > most)
        return false;
    *value = number;
    return true;
}

char *text_put_number(char *out, uint64_t value, size_t width)
{
    size_t count = 1;
    for (uint64_t rest = value / 10; rest; rest /= 10)
        count++;
    if (count < width)
        count = width < TEXT_DIGITS_MOST ? width : TEXT_DIGITS_MOST;
    out[count] = '\0';
    for (size_t i = count; i--; value /= 10)
        out[i] = (char)('0' + value % 10);
    return out + count;
}

void text_add_number(struct buffer *out, uint64_t value, size_t width)
{
    char digits[TEXT_DIGITS_MOST + 1];
    buffer_add(out, digits, (size_t)(text_put_number(digits, value, width) - digits));
}

size_t text_utf8(const char *text, size_t left, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (!left || (bytes[0] & 0xc0) == 0x80 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] < 0x80 ? 1 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    if (length > left)
        return 0;
    uint32_t value = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code = value;
    return length;
}

const char *text_variable(const char *const *environment, const char *name)
{
    size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

/* Matches the C0 and C1 controls, DEL, the line separators, and the bidirectional marks, which
 * reorder what a terminal shows. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* Returns the length of the next character, or 0 if it must be escaped. */
static size_t printable_length(const char *text, size_t left)
{
    uint32_t code = 0;
    size_t length = text_utf8(text, left, &code);
    return length && !is_control(code) ? length : 0;
}

bool text_is_printable(const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        size_t length =
            *text >= ' ' && *text <= '~' ? 1 : printable_length(text, (size_t)(end - text));
        if (!length)
            return false;
        text += length;
    }
    return true;
}

void text_add_printable(struct buffer *out, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        size_t length = printable_length(text, (size_t)(end - text));
        if (length)
            buffer_add(out, text, length);
        else
            buffer_printf(out, "\\x%02x", (uint8_t)*text);
        text += length ? length : 1;
    }
}

void text_add_line(struct buffer *out, const char *label, const char *text)
{
    buffer_add_text(out, label);
    text_add_printable(out, text);
    buffer_add_char(out, '\n');
}

/* Appends the leading ASCII characters that need no escaping in JSON, and returns the rest. */
static const char *add_plain_json(struct buffer *out, const char *text)
{
    const char *at = text;
    while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
        at++;
    buffer_add(out, text, (size_t)(at - text));
    return at;
}

void text_add_json(struct buffer *out, const char *text)
{
    buffer_add_char(out, '"');
    for (const char *end = text + strlen(text); (text = add_plain_json(out, text)) < end;) {
        uint32_t code = 0;
        size_t length = text_utf8(text, (size_t)(end - text), &code);
        if (!length)
            buffer_add_text(out, "\\ufffd");
        else if (code == '"' || code == '\\')
            buffer_printf(out, "\\%c", *text);
        else if (code == '\n' || code == '\t')
            buffer_add_text(out, code == '\n' ? "\\n" : "\\t");
        else if (is_control(code))
            buffer_printf(out, "\\u%04x", code);
        else
            buffer_add(out, text, length);
        text += length ? length : 1;
    }
    buffer_add_char(out, '"');
}

void text_add_shell(struct buffer *out, const char *text)
{
    /* `=` is left out: it makes a first word an assignment, and zsh expands it at the start of a
     * word. */
    static const char plain[] = ALPHANUMERIC "_-+.,/:@";
    if (*text && !text[strspn(text, plain)]) {
        buffer_add_text(out, text);
        return;
    }
    buffer_add_char(out, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_add_char(out, *text);
    }
    buffer_add_char(out, '\'');
}
