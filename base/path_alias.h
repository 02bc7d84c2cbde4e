/* Some kernels give a file other names than its plain one, which no symlink shows. A rule on the
 * plain name must hold under all of them. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* `path` is clean and absolute, and its parent has been through this function. Rewrites it if it is
 * such an alias. Returns false if it is only the start of one, and so names no file yet. */
bool path_alias_resolve(char path[PATH_MAX]);
