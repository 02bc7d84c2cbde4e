/* Reads the settings in the text of an .npmrc, without copying or changing it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NPMRC_MAX_BYTES ((size_t)1 << 20)

/* Both parts point into the text, and leave out quotes and white space. */
struct npmrc_setting {
    const char *key, *value;
    size_t key_size, value_size;
    bool commented; /* the line starts with # or ; */
};

/* Reads the next line that has a key and a value, and moves `at` past it. False at the NUL. A space
 * may stand for the equals sign, as in a .yarnrc. */
bool npmrc_next(const char **at, struct npmrc_setting *setting);
bool npmrc_key_is(const struct npmrc_setting *setting, const char *key);
bool npmrc_key_ends(const struct npmrc_setting *setting, const char *suffix);
/* Whether it is a token or a password, rather than the name of a variable that holds one. */
bool npmrc_is_credential(const struct npmrc_setting *setting);
