/* Outcomes and file states in little memory, since a run can have millions. The bytes never leave
 * the process, so they are read without checks.
 *
 * A state is kept as its differences from a similar one, in varints. A path is kept as its name and
 * a reference to its folder, which consecutive outcomes share. */
#pragma once

#include "launcher/history/linux/outcome.h"
#include <limits.h>

/* Places in the packed bytes fit 32 bits. */
#define PACKED_MAX_SIZE ((size_t)UINT32_MAX - 1)

/* `changed` is not kept. Unpack with the same `like`. */
void packed_add_state(struct buffer *out, const struct file_state *state,
                      const struct file_state *like);
/* Moves `*at` past the state. */
struct file_state packed_take_state(const char **at, const struct file_state *like);

/* `{0}` is an empty one. */
struct packed_outcomes {
    struct buffer bytes;
    struct file_state first; /* the first that is not empty, which the others are compared with */
    uint32_t folder;         /* the place of the last outcome's folder */
};

/* Later outcomes get higher places. Returns false if memory ran out. */
bool packed_add(struct packed_outcomes *packed, const struct outcome *outcome, uint32_t *place)
    MUST_USE;
/* Returns the path, in `space` unless it is too long for that. */
const char *packed_path(const struct packed_outcomes *packed, uint32_t place, char space[PATH_MAX]);
struct file_state packed_before(const struct packed_outcomes *packed, uint32_t place);
/* All but the path. The extra bytes are followed by a null byte. */
struct outcome packed_outcome(const struct packed_outcomes *packed, uint32_t place);
