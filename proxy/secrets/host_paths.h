/* The files and programs that picket uses on the host for secrets and trusted CAs. A repository or
 * a sandbox must not have been able to choose them, so nothing is taken from, or through a symlink
 * in, the project or a place where the policy allows writing. */
#pragma once

#include "base/buffer.h"
#include "policy/ruleset.h"

/* What is known of the host. Both are borrowed. `paths` is NULL where there is no sandbox, as in
 * `picket proxy`. */
struct secret_host_view {
    const struct context *context;
    const struct fs_rules *paths;
};

/* Whether a repository or this policy's sandbox could have put something at a resolved path. */
bool host_path_is_exposed(struct secret_host_view view, const char *path);
/* Resolves an absolute path, and fails if an exposed symlink leads it out of the exposed places. */
bool host_path_resolve(struct secret_host_view view, const char *path, char real[PATH_MAX],
                       struct error *error) MUST_USE;
/* Reads the regular file that a policy names, and gives its resolved path. The contents are never
 * moved in memory, so wiping `out` leaves no copy. For a missing file, error->code is ENOENT. */
bool host_path_read(struct secret_host_view view, const struct rule *file, size_t limit,
                    char real[PATH_MAX], struct buffer *out, struct error *error) MUST_USE;
