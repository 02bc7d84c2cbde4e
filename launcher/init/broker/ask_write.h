/* Decides which refused writes are put to the user under --ask, and which calls make up one save.
 *
 * A person may allow what no rule allows, and what a template or a protected name denies. All else
 * stands: the denies of the user's own files and flags, `always`, the managed policy, policies and
 * picket's state, and any path that is hidden. No answer lets a link be made or a folder be moved,
 * since either would change what other paths mean. */
#pragma once

#include "launcher/init/broker/target.h"

/* `verdict` denies the call's write to `target`. For a rename, `moved` is its source, which may be
 * the target itself; otherwise it is NULL. Returns true if the call now waits for an answer. If the
 * user has agreed already, the verdict is changed to allow the write. */
bool ask_write(const struct notification *call, const struct target *target,
               const struct target *moved, const char *action, struct verdict *verdict) MUST_USE;
/* Whether the target is a folder with something in it, which no answer could let rmdir remove. */
bool ask_write_is_full_folder(const struct target *target);
