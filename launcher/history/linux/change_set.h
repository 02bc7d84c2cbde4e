/* A whole run in memory, with its paths in order and its moves found. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "launcher/history/linux/outcome.h"

struct path_change {
    struct table_key key; /* the path */
    struct outcome outcome;
    enum change_kind kind;       /* both ends of a move have PATH_MOVED */
    struct path_change *parent;  /* the nearest folder above it that is in the set, or NULL */
    struct path_change *partner; /* the other end of a move */
    /* The first record of the file that was here, and of the one that the run left here. Each is
     * NULL if there is no such file, or it is a folder or new. */
    struct path_change *origin, *after_origin;
    bool has_children;
    size_t index; /* in the set's items */
};

struct change_set {
    struct path_change **items; /* by path, a folder just before all that is in it */
    size_t count;
    struct table by_path, by_file;
    struct arena arena;
};

/* Free the set even after a failure. */
bool change_set_load(struct change_set *set, const struct stored_run *run, struct error *error)
    MUST_USE;
void change_set_free(struct change_set *set);
#define AUTO_CHANGE_SET __attribute__((cleanup(change_set_free)))

static inline const char *path_change_path(const struct path_change *change)
{
    return change->outcome.record.path;
}
