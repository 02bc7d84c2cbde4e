/* A quick way to tell that a rule can't cover a path. Most rules start with `**`, so each would
 * otherwise be tried against every component of every path that is written. */
#pragma once

#include "policy/fs/fs_glob.h"

/* A bit for the first two bytes of each name, and one for the last two, whatever their case. */
struct fs_bloom {
    uint64_t starts, ends;
};

struct fs_bloom fs_bloom_of_path(const char *path);
/* What the Bloom filter of every path that the glob covers under `base` must hold. */
struct fs_bloom fs_bloom_of_glob(const char *base, const struct fs_glob *glob);

/* An empty Bloom filter is in every other, and so rules nothing out. */
static inline bool fs_bloom_holds(struct fs_bloom path, struct fs_bloom needed)
{
    return !(needed.starts & ~path.starts) && !(needed.ends & ~path.ends);
}
