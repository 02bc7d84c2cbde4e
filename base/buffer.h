/* A growing, bounded byte buffer; `{0}` is an empty one. The first append that fails sets `failed`
 * and later ones do nothing, so a caller checks once, at the end. The data is NUL-terminated. */
#pragma once

#include "base/compiler.h"
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define BUFFER_DEFAULT_LIMIT ((size_t)64 << 20)

struct buffer {
    char *data; /* NULL until the first append */
    size_t size;
    size_t capacity;
    size_t limit; /* 0 means BUFFER_DEFAULT_LIMIT */
    bool failed;
};

void buffer_free(struct buffer *buffer);
#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))

/* Makes room for `size` more bytes and the terminator. */
bool buffer_reserve(struct buffer *buffer, size_t size) MUST_USE;

/* This is inline for speed: an audit record is made of some 200 short pieces. */
static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    bool fits =
        !buffer->failed && !buffer->limit && buffer->data && size < buffer->capacity - buffer->size;
    if (!fits && !buffer_reserve(buffer, size))
        return;
    char *end = buffer->data + buffer->size;
    buffer->size += size;
    if (size)
        memcpy(end, bytes, size);
    end[size] = '\0';
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
    buffer_add(buffer, &c, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list list) PRINTF_LIKE(2, 0);

/* These append numbers in network byte order. base/cursor.h reads each of them back. */
void buffer_add_u8(struct buffer *buffer, uint8_t value);
void buffer_add_u16(struct buffer *buffer, uint16_t value);
void buffer_add_u32(struct buffer *buffer, uint32_t value);
void buffer_add_u64(struct buffer *buffer, uint64_t value);
/* Appends a blob: a 32-bit length, then the bytes. */
void buffer_add_blob(struct buffer *buffer, const void *bytes, size_t size);
/* Appends a string, which may be NULL, as a blob that includes its terminator. */
void buffer_add_string(struct buffer *buffer, const char *text);

/* Returns the contents, or "" if there are none. The pointer is valid until the next change. */
const char *buffer_text(const struct buffer *buffer);
void buffer_truncate(struct buffer *buffer, size_t size);
/* Empties the buffer and returns its contents, which the caller frees. Returns NULL if an append
 * had failed. */
char *buffer_take(struct buffer *buffer);
