/* Walks strict JSON where it lies, without building a tree or allocating, for documents too large
 * for jsonc.h. The caller must read or skip each value once, in order. As with a cursor, the first
 * error sets `failed` and later calls do nothing, so one check at the end is enough.
 *
 *     for (json_walk_enter(&walk, '{'); json_walk_member(&walk, key, sizeof key);)
 *         json_walk_skip(&walk);
 *
 * It checks the structure, but not the spelling of numbers or the encoding of skipped strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define JSON_WALK_MAX_DEPTH 256

struct json_walk {
    const char *at, *end;
    const char *item; /* where the current member or element starts */
    bool first;       /* a container has just been entered */
    bool failed;
};

/* Skips a byte order mark. */
struct json_walk json_walk_over(const char *text, size_t size);
/* The first byte of the next value, or 0. */
char json_walk_peek(struct json_walk *walk);
/* Enters an object or an array, by its opening bracket. Any other value is an error. */
void json_walk_enter(struct json_walk *walk, char bracket);
/* These move to the next value, or leave the container and return false. */
bool json_walk_member(struct json_walk *walk, char *key, size_t size);
bool json_walk_element(struct json_walk *walk);
/* Reads a string of printable ASCII. For any other value, or one that doesn't fit, `out` is "" and
 * the value is skipped. Keys are read in the same way. */
void json_walk_text(struct json_walk *walk, char *out, size_t size);
void json_walk_skip(struct json_walk *walk);
/* Whether there was no error, and only white space is left. */
bool json_walk_done(struct json_walk *walk);
