/* A whole run in memory, with its paths in order and its moves found. A run can have millions of
 * paths, so states that are alike are shared. */
#pragma once

#include "base/arena.h"
#include "launcher/history/linux/outcome.h"

struct path_change {
    const struct file_state *before, *after; /* never NULL; `changed` means nothing in them */
    const struct cursor *extra;              /* of `before`, with a null byte after its end */
    struct path_change *parent;  /* the nearest folder above it that is in the set, or NULL */
    struct path_change *partner; /* the other end of a move */
    /* The first record of the file that was here, and of the one that the run left here. Each is
     * NULL if there is no such file, or it is a folder or new. */
    struct path_change *origin, *after_origin;
    uint32_t index; /* in the set's items */
    uint8_t kind;   /* an enum change_kind; both ends of a move have PATH_MOVED */
    uint8_t flags;  /* of enum outcome_flag */
    bool has_children;
    char path[];
};

struct change_set {
    struct path_change **items; /* by path, a folder just before all that is in it */
    size_t count, capacity;
    struct arena arena;
};

/* Free the set even after a failure. */
bool change_set_load(struct change_set *set, const struct stored_run *run, struct error *error)
    MUST_USE;
void change_set_free(struct change_set *set);
#define AUTO_CHANGE_SET __attribute__((cleanup(change_set_free)))

extern const struct file_state change_set_no_file;
/* Returns `likely` or change_set_no_file if the state differs from it in `changed` at most, or else
 * a copy in the arena. NULL without memory. */
const struct file_state *change_set_keep_state(struct arena *arena, const struct file_state *state,
                                               const struct file_state *likely) MUST_USE;
