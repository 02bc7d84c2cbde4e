/* The git repository around a folder, as far as the filesystem rules care. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Each path has its symlinks resolved, and is "" where it does not apply. */
struct fs_repository {
    char root[PATH_MAX];   /* the nearest folder with a .git */
    char gitdir[PATH_MAX]; /* where .git leads, if it is a file: a worktree or a submodule */
    char common[PATH_MAX]; /* the main repository's gitdir, for a linked worktree */
    /* Whether the gitdir points back to `root`. Anyone can write a .git file, so nothing may be
     * granted on the basis of one unless this is true. */
    bool links_back;
};

void fs_repository_find(const char *folder, struct fs_repository *repository);
/* Whether the folder has a .git. */
bool fs_git_is_checkout(const char *folder);
/* Whether the folder has a HEAD, so that it is a bare repository or could be made into one. */
bool fs_git_may_be_gitdir(const char *folder);
