/* Keeps an undo from breaking a git repository.
 *
 * A commit, a branch or an index that was written after the run began can refer to objects that
 * the run made. If any such file will outlast the undo, those objects must stay. They do no harm,
 * and git prunes them once nothing refers to them. In a repository that the run created, its refs
 * and index stay too, but never its config or hooks. */
#pragma once

#include "launcher/history/linux/undo_plan.h"

/* Takes those files out of a plan whose steps have been decided. */
void undo_git_keep_objects(struct undo *undo);
/* A loose ref overrides a packed one. So one that the run removed is left alone if packed-refs has
 * been rewritten since and lists it. Call this first. */
void undo_git_leave_packed_refs(struct undo *undo);
