/* Lets git work beside a tracked file that is masked. git reads a file again if its inode or ctime
 * differs from the index's, and stops when it can't. A mask has only the file's size and mtime, so
 * git is told to compare no more than those, in the runs that need it. */
#pragma once

#include "base/strvec.h"
#include "launcher/linux/mounts.h"
#include "policy/core/record.h"
#include "policy/ruleset.h"

/* Adds NAME=value for the command if a masked file in the project is tracked. With `may_change`, it
 * may also wait up to a second and advance the time of an index that the command could write. */
void tracked_masks_prepare(const struct ruleset *ruleset, const struct mounts *mounts,
                           bool may_change, struct strvec *variables);
/* Warns of the first tracked file that is mounted read-only where the broker would spare it. It has
 * to be, since without the broker a run could add any key to the index for the next run. */
void tracked_masks_warn_of_read_only(const struct mounts *mounts, const struct sink *sink);
