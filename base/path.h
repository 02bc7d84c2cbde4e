/* Paths as text. Nothing here touches the filesystem. */
#pragma once

#include "base/compiler.h"
#include <limits.h>
#include <stdbool.h>

/* `name` under `folder`, or `name` itself if it is absolute. False if it is too long. `out` may be
 * `folder`. */
bool path_join(char out[PATH_MAX], const char *folder, const char *name) MUST_USE;
/* What follows the last slash. */
const char *path_base(const char *path);
/* Cuts the last component off an absolute path. False if it is the root already. */
bool path_up(char *path);
/* Drops `.`, repeated and final slashes from an absolute path, and folds `..` without regard to
 * links. */
void path_clean(char *path);
/* Whether a clean absolute path is `folder` or lies in it, by whole components. */
bool path_within(const char *path, const char *folder);
/* What follows `~` or `~/` at the start of a path. NULL if it starts with neither, as `~user` does.
 */
const char *path_after_tilde(const char *path);

/* Takes the next folder off a colon-separated list such as PATH, and joins `name` to it. An empty
 * entry stands for ".". False at the end, which a NULL list has reached already. */
bool path_list_next(const char **list, const char *name, char out[PATH_MAX]) MUST_USE;
/* The same, but skips relative folders, whose meaning depends on the working directory. */
bool path_list_next_absolute(const char **list, const char *name, char out[PATH_MAX]) MUST_USE;
