/* An arena allocator: all its memory is freed at once, by arena_free. `{0}` is an empty arena.
 * Every function returns NULL when memory runs out. */
#pragma once

#include "base/compiler.h"
#include <stddef.h>

struct arena {
    struct arena_block *blocks;
};

void arena_free(struct arena *arena);
/* The memory is zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) MUST_USE;
char *arena_text(struct arena *arena, const char *text) MUST_USE;
char *arena_text_n(struct arena *arena, const char *text, size_t length) MUST_USE;
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3) MUST_USE;
/* Makes room for one more element in an array of `count` elements, and returns the array, which may
 * have moved. `items` must be NULL or an earlier result of this function. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size) MUST_USE;
