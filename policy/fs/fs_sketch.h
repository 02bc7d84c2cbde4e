/* A quick way to tell that a rule can't cover a path. Most rules start with `**`, so each would
 * otherwise be tried against every component of every path that is written. */
#pragma once

#include "policy/fs/fs_glob.h"

/* A bit for the first two bytes of each name, and one for the last two, whatever their case. */
struct fs_sketch {
    uint64_t starts, ends;
};

struct fs_sketch fs_sketch_of_path(const char *path);
/* What the sketch of every path that the glob covers under `base` must hold. */
struct fs_sketch fs_sketch_of_glob(const char *base, const struct fs_glob *glob);

/* An empty sketch is in every other, and so rules nothing out. */
static inline bool fs_sketch_holds(struct fs_sketch path, struct fs_sketch needed)
{
    return !(needed.starts & ~path.starts) && !(needed.ends & ~path.ends);
}
