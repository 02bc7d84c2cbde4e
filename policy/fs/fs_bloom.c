#include "policy/fs/fs_bloom.h"

#include <string.h>

#define CASE_BIT 0x20U

/* Hashes two bytes to one bit. Only ASCII pairs get a bit, since their case is easy to ignore. */
static uint64_t bit_of(const char *pair)
{
    unsigned first = (unsigned char)pair[0], second = (unsigned char)pair[1];
    if ((first | second) >= 0x80)
        return 0;
    return (uint64_t)1 << (((first | CASE_BIT) << 8 | second | CASE_BIT) * 0x9e3779b1U >> 26);
}

struct fs_bloom fs_bloom_of_path(const char *path)
{
    struct fs_bloom bloom = {0};
    for (const char *name = path, *end; *name; name = end + (*end == '/')) {
        for (end = name; *end && *end != '/';)
            end++;
        if (end - name >= 2) {
            bloom.starts |= bit_of(name);
            bloom.ends |= bit_of(end - 2);
        }
    }
    return bloom;
}

/* Returns 0 if the pair holds a glob character. That check is enough to exclude character classes,
 * since a class at either end of a part puts one of its brackets in the pair. */
static uint64_t bit_if_plain(const char *pair)
{
    return strcspn(pair, "*?[]\\") >= 2 ? bit_of(pair) : 0;
}

struct fs_bloom fs_bloom_of_glob(const char *base, const struct fs_glob *glob)
{
    struct fs_bloom bloom = fs_bloom_of_path(base);
    for (size_t i = 0; i < glob->count; i++) {
        size_t length = strlen(glob->parts[i]);
        if (length >= 2) {
            bloom.starts |= bit_if_plain(glob->parts[i]);
            bloom.ends |= bit_if_plain(glob->parts[i] + length - 2);
        }
    }
    return bloom;
}
