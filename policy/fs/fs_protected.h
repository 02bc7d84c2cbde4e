/* The built-in protections: paths that no command may write, even though no rule denies them. They
 * are the files that govern the next run, and those that other programs run automatically outside
 * the sandbox. */
#pragma once

#include "policy/fs/fs_build.h"

#define FS_PROTECTED "protected" /* the field that a verdict names */
#define FS_POLICY_NAME_COUNT 2
extern const char *const fs_policy_names[FS_POLICY_NAME_COUNT];

/* These add the protections. The grants must already be in the set, and sorted. */
bool fs_protect_own_files(struct fs_build *build) MUST_USE;
bool fs_protect_home(struct fs_build *build) MUST_USE;
bool fs_protect_trees(struct fs_build *build) MUST_USE;

/* Adds a rule like `model` for a name in a folder. `folder` is "" if the user has no home folder.
 * Nothing is added in that case. */
bool fs_protect_as(struct fs_build *build, const struct fs_rule *model, const char *folder,
                   const char *name) MUST_USE;
/* Likewise for a deny of writes. `what` is the pattern that a verdict shows. */
bool fs_protect_path(struct fs_build *build, unsigned rank, const char *what, const char *folder,
                     const char *name) MUST_USE;
/* Adds a rule like `model` for the glob that `prefix` and `pattern` spell together. */
bool fs_protect_under(struct fs_build *build, const struct fs_rule *model, const char *folder,
                      const char *prefix, const char *pattern) MUST_USE;
/* If the managed policy sets `allowGitConfig: false`, no exception may lift the rules on a
 * repository's config, or on the files that can point git at another config. */
void fs_protect_mark_if_managed(const struct fs_build *build, struct fs_rule *model);
