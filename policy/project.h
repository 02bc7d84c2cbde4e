/* Where a project's policy belongs, and the writing of policy files. */
#pragma once

#include "base/buffer.h"
#include "policy/core/policy.h"

/* The git root, else the working directory. Refuses one from which a policy would govern all of the
 * user's projects. */
bool project_folder(const struct context *context, char folder[PATH_MAX], struct error *error)
    MUST_USE;
/* Whether the file is the user's own policy, or lies in the home folder itself or above it. */
bool project_is_global(const struct context *context, const char *path);
/* Refuses a link out of the policy's own folder, by which a repository could have any file changed.
 */
bool project_check_link(const char *path, struct error *error) MUST_USE;
/* Replaces a file atomically, after copying it, if it is there, to its name with BACKUP_SUFFIX. */
bool project_save(const char *path, const struct buffer *bytes, struct error *error) MUST_USE;
