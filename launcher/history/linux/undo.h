/* Puts back what a run changed.
 *
 * An undo has the user's rights, and the run chose the names. So it touches only paths of the
 * journal, which the broker has allowed, and reaches them by descriptors with no symlink on the
 * way. It writes into no file but the one that the run found, and replaces any other. It records
 * itself as a run does. It goes in four passes:
 *
 * 1. Files that still exist somewhere get their old contents and attributes. Those that must go
 *    back to another path are staged under a temporary name, since moves can form a cycle.
 * 2. What is in the way is removed, from the bottom up.
 * 3. Folders and files are put in place, from the top down.
 * 4. Folders get their attributes and times, from the bottom up. */
#pragma once

#include "launcher/history/linux/undo_plan.h"

/* Called, in the order of the paths, for each step that restored something, or was left, spared or
 * kept for git.
 */
typedef void undo_reporter(void *context, const struct undo *undo, const struct undo_step *step);

/* `*recorded` gets the undo's own run, or 0 if it changed nothing. Paths that are left are no
 * failure. */
bool undo_run(const char *store, const struct stored_run *run, const struct undo_options *options,
              undo_reporter *report, void *context, uint32_t *recorded, struct error *error)
    MUST_USE;
