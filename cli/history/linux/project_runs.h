/* What `changes` and `undo` share: finding a project's runs, and the words for them. */
#pragma once

#include "cli/cli.h"
#include "launcher/history/linux/change_set.h"

struct project_runs {
    struct context context;
    char project[PATH_MAX];
    char store[PATH_MAX]; /* with symlinks resolved */
};

bool project_runs_find(struct project_runs *runs, const char *workspace, struct error *error)
    MUST_USE;
/* Opens the run that the operand names, or else the last. Where that is an undo which left
 * something out, it opens the run that was being undone. Close it even after a failure. */
bool project_runs_open(const struct project_runs *runs, const struct invocation *invocation,
                       struct stored_run *run, struct error *error) MUST_USE;
/* Appends a path, escaped for a terminal: relative to the working directory if it is in the
 * project, as git shows it. */
void project_runs_add_path(const struct project_runs *runs, const char *path, bool is_folder,
                           struct buffer *out);

/* "added", "changed" and so on. */
const char *change_kind_word(enum change_kind kind);
/* Appends "2 added, 1 removed", or "no changes". */
void change_counts_describe(const struct change_counts *counts, uint64_t excluded,
                            struct buffer *out);
/* Appends the run's command, or what it undid. */
void stored_run_describe(const struct stored_run *run, struct buffer *out);
/* Prints and empties the buffer once it is large, so that no listing has to fit in it. */
void print_if_large(struct buffer *out);
