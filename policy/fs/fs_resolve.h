/* Resolves the links in a path that need not exist, as the kernel would. Uses libc alone. */
#pragma once

#include "base/compiler.h"
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct fs_link {
    const char *spelling; /* the link's own resolved path, then the rest of the path */
    size_t length;        /* of the link's own path in `spelling` */
    bool last;            /* nothing but slashes follows it */
    char *target;         /* PATH_MAX bytes, which a visitor may rewrite */
};

struct fs_resolver {
    bool keep_last; /* a link in the last component is not followed */
    /* Sees each link before it is followed; may be NULL. If it returns false, the link stays. */
    bool (*visit)(void *context, const struct fs_link *link);
    void *context;
    /* Either may be NULL. Folders that were just resolved, which need not be looked at again. */
    const char *known[2];
};

/* `path` is absolute, and `resolver` may be NULL. Returns 0 if the folder that holds the last
 * component was reached, else the errno that stopped it. `out` is a clean path in either case, with
 * what could not be reached taken as text. */
int fs_resolve(const char *path, const struct fs_resolver *resolver, char out[PATH_MAX]);
