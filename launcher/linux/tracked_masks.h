/* Lets git work beside a tracked file that is masked. git reads a file again if its inode or ctime
 * differs from the index's, and stops when it can't. A mask has only the file's size and mtime, so
 * git is told to compare no more than those, in the runs that need it. */
#pragma once

#include "base/strvec.h"
#include "launcher/linux/mounts.h"
#include "policy/ruleset.h"

/* Adds NAME=value for the command if a masked file in the project may be tracked. */
void tracked_masks_set_variables(const struct ruleset *ruleset, const struct mounts *mounts,
                                 struct strvec *variables);
