/* The file in memory from which `picket check` reads the run's policy inside the sandbox. The
 * broker hands out its descriptor. The command could alter the file, so the host only ever writes
 * to it. */
#pragma once

#include "policy/ruleset.h"
#include <sys/types.h>

struct snapshot_file {
    int fd; /* or -1 */
    off_t size;
};

bool snapshot_file_open(struct snapshot_file *file, struct error *error) MUST_USE;
/* Does nothing if the file is not open. */
bool snapshot_file_append(struct snapshot_file *file, const struct ruleset *ruleset,
                          struct error *error) MUST_USE;
