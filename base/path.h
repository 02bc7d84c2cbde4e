/* Paths as text. Nothing here touches the filesystem. */
#pragma once

#include "base/compiler.h"
#include <limits.h>
#include <stdbool.h>

/* Joins `folder` and `name`. An absolute `name` is copied unchanged. Returns false if the result is
 * too long. `out` may be the same buffer as `folder`. */
bool path_join(char out[PATH_MAX], const char *folder, const char *name) MUST_USE;
/* What follows the last slash. */
const char *path_base(const char *path);
/* Cuts the last component off an absolute path. False if it is the root already. */
bool path_up(char *path);
/* Normalizes an absolute path: removes `.` components and repeated or trailing slashes, and
 * collapses `..` without regard to symlinks. */
void path_clean(char *path);
/* Whether a normalized absolute path is `folder` or lies inside it. Compares whole components. */
bool path_within(const char *path, const char *folder);
/* Returns what follows a leading `~` or `~/`. Returns NULL for any other path, including
 * `~user`. */
const char *path_after_tilde(const char *path);

/* Takes the next folder from a colon-separated list such as PATH, and joins `name` to it. An empty
 * entry stands for ".". Returns false at the end of the list, or if the list is NULL. */
bool path_list_next(const char **list, const char *name, char out[PATH_MAX]) MUST_USE;
/* The same, but skips relative folders, whose meaning depends on the working directory. */
bool path_list_next_absolute(const char **list, const char *name, char out[PATH_MAX]) MUST_USE;
