/* The host's mounts, for finding the other paths at which a bind mount shows the same file: WSL
 * repeats the whole disk under /mnt/wslg, and OSTree systems the home folders under /sysroot. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/strvec.h"

/* `{0}` is an empty table. */
struct mount_table {
    struct mount_entry *entries;
    size_t count;
    struct buffer text;
    struct arena arena;
};

bool mount_table_read(struct mount_table *table, struct error *error) MUST_USE;
void mount_table_free(struct mount_table *table);
/* Adds the other paths of `path`, which must exist and have its symlinks resolved. */
void mount_table_aliases(const struct mount_table *table, const char *path, struct strvec *out);
