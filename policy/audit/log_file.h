/* Opens the destination of a log. The caller owns the descriptor, which closes on exec. */
#pragma once

#include "base/error.h"

/* Returns the descriptor that /dev/fd/N, /dev/stdout or the like names, or -1 for any other
 * path. */
int log_file_descriptor(const char *path);
/* If the path names a descriptor, that is duplicated, since a socket can't be reopened and a file
 * would lose its offset. Any other path is opened with `access`, O_APPEND and O_NONBLOCK, and a new
 * file gets mode 0600. */
int log_file_open(const char *path, int access, struct error *error);
