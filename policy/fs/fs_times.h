/* The times of a file that no program can set, in nanoseconds; 0 if unknown. A symlink is not
 * followed. */
#pragma once

#include <stdint.h>

uint64_t fs_birth_time(int folder, const char *name);
/* When it was last written or renamed. */
uint64_t fs_change_time(int folder, const char *name);
