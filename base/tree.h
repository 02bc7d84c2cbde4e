/* Folders that a sandbox has written. */
#pragma once

/* Deletes a file, or a folder and all that is in it, as far as it can. It never follows a symlink,
 * and copes with read-only folders, such as those of Go's modules. */
void tree_remove(const char *path);
