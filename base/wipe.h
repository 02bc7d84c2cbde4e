/* Erases secrets from memory, in a way that the compiler can't leave out. macOS has no
 * explicit_bzero. */
#pragma once

#include "base/buffer.h"

static inline void wipe(void *bytes, size_t size)
{
    if (!bytes)
        return;
    memset(bytes, 0, size);
    __asm__ volatile("" : : "r"(bytes) : "memory");
}

/* Frees a buffer. One that has grown has left copies behind, so reserve its room first. */
static inline void wipe_buffer(struct buffer *buffer)
{
    wipe(buffer->data, buffer->size);
    buffer_free(buffer);
}

#define AUTO_WIPED_BUFFER __attribute__((cleanup(wipe_buffer)))
