/* `picket changes --patch`. git makes the diff, from copies of the changed files in a private
 * folder, with none of the user's or the project's settings. */
#pragma once

#include "cli/history/linux/project_runs.h"

/* Prints the changes to the project's files and symlinks. Returns the exit status. */
int patch_print(const struct project_runs *runs, const struct stored_run *run,
                const struct change_set *set, bool colour);
