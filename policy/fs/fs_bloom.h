/* A Bloom filter that quickly shows that a rule can't cover a path. Most rules start with `**`, so
 * each would otherwise be matched against every component of every path that is written. */
#pragma once

#include "policy/fs/fs_glob.h"

/* Each path component sets one bit in `starts`, hashed from its first two bytes, and one in `ends`,
 * hashed from its last two. Letter case is ignored. */
struct fs_bloom {
    uint64_t starts, ends;
};

struct fs_bloom fs_bloom_of_path(const char *path);
/* Returns the bits that are set in the filter of every path that the glob covers under `base`. */
struct fs_bloom fs_bloom_of_glob(const char *base, const struct fs_glob *glob);

/* Whether `path` has all the bits of `needed`. An empty `needed` rules nothing out. */
static inline bool fs_bloom_holds(struct fs_bloom path, struct fs_bloom needed)
{
    return !(needed.starts & ~path.starts) && !(needed.ends & ~path.ends);
}
