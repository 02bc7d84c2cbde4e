/* Tells the system's files from those that a sandbox could have planted. A sandbox runs as the
 * user, and an earlier one may have had any policy, so whatever the user can replace is suspect.
 *
 * A file or folder is the system's if the user neither owns it nor may write to it, and the same
 * holds for every parent directory and symlink on the way. That also works in a user namespace,
 * where root's files seem to belong to `nobody`. There are two exceptions by name: the stores of
 * Nix and Guix, which a single-user installation gives to the user, and, for root, who may write
 * anywhere, the folders of the operating system. */
#pragma once

#include "base/error.h"
#include <limits.h>

/* Whether `path` is absolute and the system's. A missing file counts as its folder does. `real`
 * gets the path with its symlinks resolved, which is the one to use. */
bool system_path(const char *path, char real[PATH_MAX]) MUST_USE;
/* The same for a program on PATH, which may also lie in the Nix or Guix profile in `home`. */
bool system_path_of_program(const char *path, const char *home, char real[PATH_MAX]) MUST_USE;
/* Finds the first such program of this name in a colon-separated list of folders, which may be
 * NULL. */
bool system_path_find_program(const char *folders, const char *name, const char *home,
                              char real[PATH_MAX]) MUST_USE;
/* For a variable of this process from which a library loads code. Fails unless it is unset, or each
 * of its colon-separated paths is the system's. */
bool system_path_check_variable(const char *name, struct error *error) MUST_USE;
