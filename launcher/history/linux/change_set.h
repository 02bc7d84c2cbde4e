/* A whole run in memory, with its paths in order and its moves found. A run can have millions of
 * paths, so a change holds only its links and modes. Its path and states are unpacked on demand. */
#pragma once

#include "launcher/history/linux/packed.h"

/* A change's index in the set's items plus one, or 0 for none. It is half the size of a pointer. */
typedef uint32_t change_ref;

struct path_change {
    uint32_t place;     /* among the packed outcomes */
    change_ref parent;  /* the nearest folder above it that is in the set */
    change_ref partner; /* the other end of a move */
    /* The first record of the file that was here, and of the one that the run left here. Each is 0
     * if there is no such file, or it is a folder or new. */
    change_ref origin, after_origin;
    uint16_t before_mode, after_mode;
    uint8_t kind;  /* an enum change_kind; both ends of a move have PATH_MOVED */
    uint8_t flags; /* of enum outcome_flag */
    bool has_children;
};

struct change_set {
    struct path_change *items; /* by path, a folder just before all that is in it */
    size_t count;
    struct packed_outcomes packed;
};

/* Free the set even after a failure. */
bool change_set_load(struct change_set *set, const struct stored_run *run, struct error *error)
    MUST_USE;
void change_set_free(struct change_set *set);
#define AUTO_CHANGE_SET __attribute__((cleanup(change_set_free)))

static inline const struct path_change *change_at(const struct change_set *set, change_ref ref)
{
    return ref ? &set->items[ref - 1] : NULL;
}

static inline change_ref change_ref_of(const struct change_set *set,
                                       const struct path_change *change)
{
    return (change_ref)(change - set->items) + 1;
}

/* The result is valid as long as both `space` and the set are. */
const char *change_path(const struct change_set *set, const struct path_change *change,
                        char space[PATH_MAX]);
/* `changed` is 0 in these. */
struct file_state change_before(const struct change_set *set, const struct path_change *change);
struct file_state change_after(const struct change_set *set, const struct path_change *change);
/* The extra bytes of the state before, with a null byte after their end. */
struct cursor change_extra(const struct change_set *set, const struct path_change *change);
