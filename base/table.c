#include "base/table.h"

#include <string.h>

uint64_t table_hash(const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ at[i]) * 0x100000001b3;
    /* FNV-1a alone mixes the last bytes poorly into the bits that give slot and tag. */
    hash = (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 32);
}

/* A tag is never 0, because 0 marks a free slot. */
static uint8_t tag_of(uint64_t hash)
{
    return (uint8_t)(hash >> 56) | 1;
}

static size_t slot_at(const struct table *table, uint64_t position)
{
    return (size_t)position & (table->capacity - 1);
}

static size_t home_of(const struct table *table, const struct table_key *item)
{
    return slot_at(table, table_hash(item->bytes, item->size));
}

void table_free(struct table *table)
{
    free(table->tags);
    free(table->items);
    *table = (struct table){0};
}

void *table_find(const struct table *table, const void *bytes, size_t size)
{
    if (table->count == 0)
        return NULL;
    uint64_t hash = table_hash(bytes, size);
    for (size_t i = slot_at(table, hash); table->tags[i]; i = slot_at(table, i + 1)) {
        if (table->tags[i] != tag_of(hash))
            continue;
        struct table_key *item = table->items[i];
        if (item->size == size && memcmp(item->bytes, bytes, size) == 0)
            return item;
    }
    return NULL;
}

static void insert_item(struct table *table, struct table_key *item)
{
    uint64_t hash = table_hash(item->bytes, item->size);
    size_t i = slot_at(table, hash);
    while (table->tags[i])
        i = slot_at(table, i + 1);
    table->tags[i] = tag_of(hash);
    table->items[i] = item;
    table->count++;
}

static bool grow_table(struct table *table)
{
    struct table larger = {.capacity = table->capacity ? table->capacity * 2 : 64};
    larger.tags = calloc(larger.capacity, 1);
    larger.items = calloc(larger.capacity, sizeof(struct table_key *));
    if (!larger.tags || !larger.items) {
        table_free(&larger);
        return false;
    }
    for (size_t i = 0; i < table->capacity; i++)
        if (table->tags[i])
            insert_item(&larger, table->items[i]);
    table_free(table);
    *table = larger;
    return true;
}

bool table_add(struct table *table, struct table_key *item)
{
    if (table->count >= table->capacity / 4 * 3 && !grow_table(table))
        return false;
    insert_item(table, item);
    return true;
}

void table_remove(struct table *table, const struct table_key *item)
{
    size_t gap = home_of(table, item);
    while (table->items[gap] != item)
        gap = slot_at(table, gap + 1);
    /* Backward-shift deletion: each later item that the gap would hide from a search moves into
     * it. */
    for (size_t i = slot_at(table, gap + 1); table->tags[i]; i = slot_at(table, i + 1)) {
        if (slot_at(table, i - home_of(table, table->items[i])) < slot_at(table, i - gap))
            continue;
        table->tags[gap] = table->tags[i];
        table->items[gap] = table->items[i];
        gap = i;
    }
    table->tags[gap] = 0;
    table->items[gap] = NULL;
    table->count--;
}
