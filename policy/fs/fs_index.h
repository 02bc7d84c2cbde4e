/* Paths sorted so that those above and below a given one are found without a pass over all. */
#pragma once

#include "base/compiler.h"
#include <stdbool.h>
#include <stddef.h>

struct fs_index_entry {
    const char *path; /* borrowed; clean and absolute */
    size_t number;    /* the caller's */
};

/* `{0}` is an empty one. */
struct fs_index {
    struct fs_index_entry *entries;
    size_t count;
};

enum fs_index_reach {
    FS_INDEX_ABOVE, /* the path itself and the folders that hold it */
    FS_INDEX_ABOVE_AND_BELOW,
};

typedef bool fs_index_test(const void *context, size_t number);

/* Makes room for `most` entries. Add them, sort once, and then search. */
bool fs_index_start(struct fs_index *index, size_t most) MUST_USE;
void fs_index_add(struct fs_index *index, const char *path, size_t number);
void fs_index_sort(struct fs_index *index);
/* Whether `test` holds for an entry within reach. It may be asked about others too, such as those
 * that differ in letter case. */
bool fs_index_any(const struct fs_index *index, const char *path, enum fs_index_reach reach,
                  fs_index_test *test, const void *context);
void fs_index_free(struct fs_index *index);
#define AUTO_FS_INDEX __attribute__((cleanup(fs_index_free)))
