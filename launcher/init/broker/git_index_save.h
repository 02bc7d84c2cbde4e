/* The templates' secret patterns spare what git tracks, and the command may write git's index. This
 * keeps it from freeing a key that way: what it adds goes into the gitdir's GIT_DISTRUST_FILE. No
 * call is refused for it. Functions that return an int give 0 or an errno. */
#pragma once

#include "launcher/init/broker/target.h"

/* Whether the path is the index of a checkout that may hold protected secrets. */
bool git_index_is_guarded(const struct notification *call, const char *path);
/* Makes a rename onto such an index. */
int git_index_save(const struct notification *call, const struct target *from, int from_parent,
                   const struct target *to, int to_parent) MUST_USE;
/* For any other write, which the broker can't check: if the path is such an index, none of its
 * entries counts from now on. `parent` is its folder on the host. */
int git_index_distrust(const struct notification *call, const char *path, int parent) MUST_USE;
/* The same for any other rename, which may bring an index or a whole .git. */
int git_index_before_move(const struct notification *call, const struct target *from,
                          int from_parent, const struct target *to, int to_parent) MUST_USE;
/* `rm -r` may reach a repository before its files. So that those it tracks can still go, they count
 * as the run's own from the removal of `path` on, if git needs that file to find them. */
void git_index_before_removal(const struct notification *call, const char *path);
