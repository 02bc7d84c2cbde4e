#include "base/arena.h"

#include "base/buffer.h"
#include <stdalign.h>
#include <string.h>

#define BLOCK_SIZE ((size_t)16 << 10)
#define FIRST_CAPACITY 8

struct arena_block {
    struct arena_block *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

void arena_free(struct arena *arena)
{
    /* The arena struct may itself be in one of its blocks, so it is cleared before they are
     * freed. */
    struct arena_block *block = arena->blocks;
    arena->blocks = NULL;
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}

/* A large request gets a block of its own. That block goes second in the list, so that small
 * requests go on filling the first. */
static struct arena_block *add_block(struct arena *arena, size_t needed)
{
    bool own = needed > BLOCK_SIZE / 4;
    size_t size = own ? needed : BLOCK_SIZE;
    struct arena_block *block = malloc(sizeof *block + size);
    if (!block)
        return NULL;
    struct arena_block **link = own && arena->blocks ? &arena->blocks->next : &arena->blocks;
    *block = (struct arena_block){.next = *link, .size = size};
    *link = block;
    return block;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t needed;
    if (__builtin_mul_overflow(count, size, &needed) || needed > SIZE_MAX / 2)
        return NULL;
    needed = (needed + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct arena_block *block = arena->blocks;
    if (!block || block->size - block->used < needed)
        block = add_block(arena, needed);
    if (!block)
        return NULL;
    void *bytes = memset(block->bytes + block->used, 0, needed);
    block->used += needed;
    return bytes;
}

char *arena_text_n(struct arena *arena, const char *text, size_t length)
{
    char *copy = length < SIZE_MAX ? arena_alloc(arena, length + 1, 1) : NULL;
    if (copy && length)
        memcpy(copy, text, length);
    return copy;
}

char *arena_text(struct arena *arena, const char *text)
{
    return arena_text_n(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list list;
    va_start(list, format);
    buffer_vprintf(&text, format, list);
    va_end(list);
    return text.failed ? NULL : arena_text_n(arena, text.data, text.size);
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    /* The capacity is always a power of two, so the count tells when the array is full. */
    bool full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
    if (items && !full)
        return items;
    void *grown = arena_alloc(arena, count < FIRST_CAPACITY ? FIRST_CAPACITY : count * 2, size);
    if (grown && items)
        memcpy(grown, items, count * size);
    return grown;
}
