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
    uint8_t *tags; /* a byte of each hash, kept apart so that a miss touches little memory */
    struct table_key **items;
    size_t capacity;
    size_t count;
};

void table_free(struct table *table);
void *table_find(const struct table *table, const void *bytes, size_t size);
/* Adds an item whose key is not in the table yet. Returns false if memory ran out. */
bool table_add(struct table *table, struct table_key *item) MUST_USE;
/* Removes an item, which must be in the table. */
void table_remove(struct table *table, const struct table_key *item);

/* The hash has no secret key, so an attacker can compute collisions. Limit the size of any table
 * that holds untrusted keys. */
uint64_t table_hash(const void *bytes, size_t size);
