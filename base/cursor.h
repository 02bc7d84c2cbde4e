/* Bounds-checked reading of borrowed bytes. A read past the end sets `failed` and returns zero or
 * NULL, as do all later reads, so a parser needs to check only once, at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

struct cursor cursor_over(const void *bytes, size_t size);
const uint8_t *cursor_bytes(struct cursor *cursor, size_t size);
/* Returns a cursor over the next `size` bytes. If fewer are left, it has `failed` set. */
struct cursor cursor_slice(struct cursor *cursor, size_t size);

/* These read numbers in network byte order. */
uint8_t cursor_u8(struct cursor *cursor);
uint16_t cursor_u16(struct cursor *cursor);
uint32_t cursor_u24(struct cursor *cursor);
uint32_t cursor_u32(struct cursor *cursor);
uint64_t cursor_u64(struct cursor *cursor);

/* These read what buffer_add_blob and buffer_add_string wrote. The results point into the cursor's
 * bytes. */
struct cursor cursor_blob(struct cursor *cursor);
const char *cursor_string(struct cursor *cursor);
