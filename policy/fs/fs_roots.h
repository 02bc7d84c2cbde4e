/* The project around a folder. A root is a folder with a policy or a .git. The home folder, the
 * folders above it and shared folders such as /tmp are never roots. Every path has its symlinks
 * resolved. */
#pragma once

#include "policy/core/policy.h"

#define FS_MAX_ROOTS 8

struct fs_roots {
    /* The folder of the project's policy, else the git root, else the folder itself. */
    char project[PATH_MAX];
    /* The roots at the folder and above it, the nearest first. Of more than FS_MAX_ROOTS, the
     * outermost are kept, so that a run can't push one out by making new ones inside it. */
    const char *enclosing[FS_MAX_ROOTS];
    size_t count;
};

/* `home` is "" if there is none. The enclosing roots are allocated in `arena`. Returns false if
 * memory runs out. */
bool fs_roots_find(struct fs_roots *roots, const struct policy *policy, const char *folder,
                   const char *home, struct arena *arena) MUST_USE;
/* Whether a source is the policy of a root at `folder` or above it. If so, `root` is that root. */
bool fs_root_of_source(const struct policy_source *source, const char *folder, const char *home,
                       char root[PATH_MAX]);
