/* The recorded runs of a project, which lie in the folder that history_store_find gives. */
#pragma once

#include "launcher/history/linux/journal.h"
#include <limits.h>

struct stored_run {
    uint32_t id;
    int folder, journal;
    struct journal_header header;
    bool live; /* something is still recording it */
};

/* error->code is ENOENT if there is no such run. Close it even after a failure. */
bool stored_run_open(struct stored_run *run, const char *store, uint32_t id, struct error *error)
    MUST_USE;
void stored_run_close(struct stored_run *run);
#define STORED_RUN(name)                                                                           \
    __attribute__((cleanup(stored_run_close))) struct stored_run name = {.folder = -1,             \
                                                                         .journal = -1}

/* The command, as a line for people. A run may have none. */
bool stored_run_set_command(const struct stored_run *run, const char *line);
void stored_run_command(const struct stored_run *run, struct buffer *out);

struct run_heading {
    uint32_t id;
    struct journal_header header;
    bool live;
};

/* The caller frees `items`. */
struct run_list {
    struct run_heading *items; /* the newest first */
    size_t count;
    size_t unreadable; /* damaged, or from a newer picket */
};

/* A missing store has no runs. */
bool store_list(const char *store, struct run_list *list, struct error *error) MUST_USE;
/* Removes every project's expired runs, and this project's oldest until the rest fit in `max_size`.
 * It spares live runs and the newest. Unless `new_bytes` matter, it looks only now and then. */
void store_prune(const char *store, uint64_t max_size, uint64_t new_bytes);
/* Removes a folder and all in it, following no symlink. */
void store_remove_tree(int parent, const char *name);
