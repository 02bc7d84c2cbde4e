/* What the run has made, by identity and not by name, so that it survives a rename. Safe to use
 * from several threads. */
#pragma once

#include "policy/fs/fs_rules.h"
#include <pthread.h>

struct created_files {
    struct fs_history view; /* for the rules */
    /* Where the broker makes nothing itself, a file's time of birth has to tell. */
    bool kept;
    /* Paths are looked up where the broker writes. The command can change what it sees itself of a
     * project under /tmp, by moving the private folders above it. */
    int root;
    uint64_t start; /* in nanoseconds */
    pthread_mutex_t lock;
    struct identity *slots;
    size_t count, capacity;
};

bool created_files_start(struct created_files *created, bool kept, int host_root) MUST_USE;
/* Past a million, or without memory, what is made counts as old, and so stays protected. */
void created_files_add(struct created_files *created, int folder, const char *name);
