/* The set of files that the run has created. It holds inodes, not names, so that it survives a
 * rename. It is safe to use from several threads. */
#pragma once

#include "policy/fs/fs_rules.h"
#include <pthread.h>

struct created_files {
    struct fs_history view; /* for the rules */
    /* False if the broker creates no files itself. Birth times are then used instead of the set. */
    bool kept;
    /* Paths are looked up in the host's root, where the broker writes. The command can change its
     * own view of a project under /tmp, by moving the private folders above it. */
    int root;
    uint64_t start; /* in nanoseconds */
    pthread_mutex_t lock;
    struct identity *slots;
    size_t count, capacity;
};

bool created_files_start(struct created_files *created, bool kept, int host_root) MUST_USE;
/* After a million files, or without memory, a new file counts as old, and so stays protected. */
void created_files_add(struct created_files *created, int folder, const char *name);
