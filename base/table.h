/* A hash table from byte strings to items; `{0}` is an empty one. An item is any struct whose first
 * member is a `struct table_key`. The table owns neither items nor keys. */
#pragma once

#include "base/compiler.h"
#include <stdbool.h>
#include <stdint.h>

struct table_key {
    const void *bytes;
    size_t size;
};

struct table {
    uint8_t *tags; /* apart from the items, so that a miss touches little memory */
    struct table_key **items;
    size_t capacity;
    size_t count;
};

void table_free(struct table *table);
void *table_find(const struct table *table, const void *bytes, size_t size);
/* The key must not be there yet. False if memory ran out. */
bool table_add(struct table *table, struct table_key *item) MUST_USE;
/* The item must be there. */
void table_remove(struct table *table, const struct table_key *item);

/* Not for input that is both hostile and unbounded: collisions can be computed. */
uint64_t table_hash(const void *bytes, size_t size);
