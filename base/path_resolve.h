/* Resolves the symlinks and aliases in a path that need not exist, as the kernel would. Uses libc
 * alone. */
#pragma once

#include "base/compiler.h"
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct path_link {
    const char *spelling; /* the symlink's resolved path, then the rest of the path */
    size_t length;        /* of the symlink's own path in `spelling` */
    bool last;            /* nothing but slashes follows it */
    char *target;         /* PATH_MAX bytes, which a visitor may rewrite */
};

struct path_resolver {
    bool keep_last; /* don't follow a symlink in the last component */
    /* Called before each symlink is followed. If it returns false, the symlink is not followed. May
     * be NULL. */
    bool (*visit)(void *context, const struct path_link *link);
    void *context;
    /* Folders that are known to be resolved already, and so need no lstat. Either may be NULL. */
    const char *known[2];
};

/* `path` is absolute, and `resolver` may be NULL. Returns 0 if the parent directory of the last
 * component was reached, and otherwise the errno that prevented it. In both cases `out` is a
 * normalized path, in which the components that could not be reached are taken literally. */
int path_resolve(const char *path, const struct path_resolver *resolver, char out[PATH_MAX]);
