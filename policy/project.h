/* Where a project's policy belongs, and the writing of policy files. */
#pragma once

#include "base/buffer.h"
#include "policy/core/policy.h"

/* Finds the git root, or else the working directory. Refuses a folder in which a policy would
 * govern all of the user's projects. */
bool project_folder(const struct context *context, char folder[PATH_MAX], struct error *error)
    MUST_USE;
/* The folder of the context's project policy, else its git root, else its own folder. Named
 * sandboxes and recorded runs belong to it. */
void project_root(const struct context *context, char project[PATH_MAX]);
/* Whether the file is the user's own policy, or lies in the home folder itself or above it. */
bool project_is_global(const struct context *context, const char *path);
/* Refuses a policy that is a symlink to outside its own folder. A repository could use one to have
 * picket change any file. */
bool project_check_link(const char *path, struct error *error) MUST_USE;
/* Replaces a file atomically. An existing file is first copied to its name plus BACKUP_SUFFIX. */
bool project_save(const char *path, const struct buffer *bytes, struct error *error) MUST_USE;
