/* The set of files that the run has created. It holds inodes, not names, so that it survives a
 * rename. It is safe to use from several threads. */
#pragma once

#include "policy/fs/fs_rules.h"
#include <pthread.h>
#include <sys/stat.h>

struct created_files {
    struct fs_history view; /* for the rules */
    /* False if the broker creates no files itself. Birth times are then used instead of the set. */
    bool kept;
    /* Paths are looked up in the host's root, where the broker writes. The command can change its
     * own view of a project under /tmp, by moving the private folders above it. */
    int root;
    uint64_t start; /* in nanoseconds */
    pthread_mutex_t lock;
    pthread_mutex_t unlocking; /* held from asking who made a lock file until it is removed */
    struct identity *slots;
    size_t count, capacity;
    uint32_t serial; /* of the last entry */
};

bool created_files_start(struct created_files *created, bool kept, int host_root) MUST_USE;
/* Beyond a million files at one time, or without memory, a new file counts as old, and so stays
 * protected. */
void created_files_add(struct created_files *created, int folder, const char *name);
/* Records that the run is removing the repository in a folder, whose .git dates from `born`. */
bool created_files_lose_git(struct created_files *created, const char *folder, uint64_t born)
    MUST_USE;

/* Call this before removing a file's name, and created_files_forget with the result once that has
 * worked. The ticket tells the file from a new one that has taken its inode in between. */
uint32_t created_files_ticket(struct created_files *created, const struct stat *status);
void created_files_forget(struct created_files *created, const struct stat *status,
                          uint32_t ticket);
