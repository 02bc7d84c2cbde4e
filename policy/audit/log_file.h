/* Opens where a log goes. The caller owns the descriptor, which closes on exec. */
#pragma once

#include "base/error.h"

/* The descriptor that /dev/fd/N, /dev/stdout or the like stands for, or -1 for any other path. */
int log_file_descriptor(const char *path);
/* Such a name is duplicated, since a socket can't be opened again and a file would lose its offset.
 * Any other is opened for appending with `access`, without blocking, and is private if it is new.
 */
int log_file_open(const char *path, int access, struct error *error);
