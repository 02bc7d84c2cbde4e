/* Finds policy files. A name counts as found even if it can't be read, such as a dangling symlink,
 * so that a broken policy is an error and never a reason to use another. */
#pragma once

#include "policy/core/context.h"
#include <sys/stat.h>

bool discover_exists(const char *path);
/* The policy in one folder. */
bool discover_in(const char *folder, char path[PATH_MAX]);
/* The nearest policy in a folder or above it. */
bool discover_project(const char *start, char path[PATH_MAX]);
bool discover_user(const struct context *context, char path[PATH_MAX]);
/* Refuses a file that another user could have planted: one that is owned by neither the user nor
 * root, in a world-writable folder. `file` is the status of the file that was opened. */
bool discover_check_owner(const char *path, const struct stat *file, struct error *error) MUST_USE;
