#include "launcher/history/linux/key_marks.h"

#include <string.h>
#include <sys/random.h>

#define MARK_BITS 3
#define MARK_MASK ((UINT64_C(1) << MARK_BITS) - 1)
#define PRIME ((UINT64_C(1) << 61) - 1)
#define WORD_BYTES 7 /* so that a word is less than the prime */

bool key_marks_init(struct key_marks *marks)
{
    *marks = (struct key_marks){0};
    if (getrandom(&marks->point, sizeof marks->point, 0) != sizeof marks->point)
        return false;
    marks->point %= PRIME;
    return true;
}

void key_marks_free(struct key_marks *marks)
{
    for (size_t i = 0; i < KEY_MARKS_SHARDS; i++) {
        free(marks->shards[i].slots);
        marks->shards[i] = (struct key_shard){0};
    }
}

static uint64_t multiply_modulo(uint64_t a, uint64_t b)
{
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (((uint64_t)product & PRIME) + (uint64_t)(product >> 61)) % PRIME;
}

/* Never 0, which marks a free slot. */
static uint64_t hash_key(const struct key_marks *marks, const uint8_t *key, size_t size)
{
    uint64_t hash = multiply_modulo(size + 1, marks->point);
    for (size_t at = 0; at < size; at += WORD_BYTES) {
        uint64_t word = 0;
        for (size_t i = at; i < size && i < at + WORD_BYTES; i++)
            word = word << 8 | key[i];
        hash = multiply_modulo(hash + word, marks->point);
    }
    return hash + 1;
}

/* Similar keys have hashes at even distances, which would crowd together without the mixing. */
static uint64_t *find_slot(const struct key_shard *shard, uint64_t hash)
{
    uint64_t mixed = (hash ^ hash >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    size_t i = (size_t)((mixed >> 32) * shard->capacity >> 32);
    while (shard->slots[i] && shard->slots[i] >> MARK_BITS != hash)
        i = i + 1 < shard->capacity ? i + 1 : 0;
    return &shard->slots[i];
}

static bool grow_shard(struct key_shard *shard)
{
    if (shard->capacity > UINT32_MAX / 2)
        return false;
    struct key_shard larger = {NULL, shard->count, shard->capacity + shard->capacity / 2 + 16};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < shard->capacity; i++)
        if (shard->slots[i])
            *find_slot(&larger, shard->slots[i] >> MARK_BITS) = shard->slots[i];
    free(shard->slots);
    *shard = larger;
    return true;
}

static size_t shard_of(uint64_t hash)
{
    return (size_t)((hash * UINT64_C(0xff51afd7ed558ccd) >> 32) * KEY_MARKS_SHARDS >> 32);
}

unsigned key_marks_get(const struct key_marks *marks, const void *key, size_t size)
{
    uint64_t hash = hash_key(marks, key, size);
    const struct key_shard *shard = &marks->shards[shard_of(hash)];
    return shard->count ? (unsigned)(*find_slot(shard, hash) & MARK_MASK) : 0;
}

bool key_marks_set(struct key_marks *marks, const void *key, size_t size, unsigned bits)
{
    uint64_t hash = hash_key(marks, key, size);
    struct key_shard *shard = &marks->shards[shard_of(hash)];
    if (!shard->count || !*find_slot(shard, hash)) {
        if (shard->count >= shard->capacity / 5 * 4 && !grow_shard(shard))
            return false;
        shard->count++;
    }
    *find_slot(shard, hash) = hash << MARK_BITS | bits;
    return true;
}
