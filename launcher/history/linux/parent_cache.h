/* Opens the folders that hold the journal's paths, following no symlink. Neighbours in a journal
 * mostly share a folder, so the last one stays open. `{0}` is an empty cache. */
#pragma once

#include "launcher/history/linux/file_state.h"

struct parent_cache {
    struct buffer path; /* empty if no folder is open */
    int folder;
};

/* Empties the cache. Call it after removing a folder, too. */
void parent_cache_clear(struct parent_cache *cache);
#define AUTO_PARENT_CACHE __attribute__((cleanup(parent_cache_clear)))

/* The descriptor is the cache's until its next use. Fails with -1 and errno. */
int parent_cache_open(struct parent_cache *cache, const char *path);
/* The last component, or "." for the root. */
const char *parent_cache_name(const char *path);
/* As file_state_read. Nothing is at a path that leads through a symlink or a file. */
int parent_cache_read(struct parent_cache *cache, const char *path, struct file_state *state,
                      struct buffer *extra) MUST_USE;
