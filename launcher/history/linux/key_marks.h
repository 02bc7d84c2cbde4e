/* Three bits for each of millions of keys, in about 12 bytes a key. Uses libc alone.
 *
 * Only a 61-bit hash of each key is kept. The hash is a polynomial at a random, secret point, so
 * whoever chooses the keys can't make two of them collide. */
#pragma once

#include "base/compiler.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each shard grows by itself, so growing never needs much more memory than is in use. */
#define KEY_MARKS_SHARDS 64

struct key_marks {
    uint64_t point;
    struct key_shard {
        uint64_t *slots;
        uint32_t count, capacity;
    } shards[KEY_MARKS_SHARDS];
};

/* On failure the cause is in errno. */
bool key_marks_init(struct key_marks *marks) MUST_USE;
void key_marks_free(struct key_marks *marks);
/* 0 for an unknown key. */
unsigned key_marks_get(const struct key_marks *marks, const void *key, size_t size);
/* Fails only for a new key, when memory runs out. */
bool key_marks_set(struct key_marks *marks, const void *key, size_t size, unsigned bits);
