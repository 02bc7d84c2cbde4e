/* The git repository around a folder, as far as the filesystem rules care. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Each path has its links resolved, and is "" where it does not apply. */
struct fs_repository {
    char root[PATH_MAX];   /* the nearest folder with a .git */
    char gitdir[PATH_MAX]; /* where .git leads, if it is a file: a worktree or a submodule */
    char common[PATH_MAX]; /* the main repository's gitdir, for a linked worktree */
    /* The gitdir names `root` in turn. Anyone can write a .git file, so without this it is no
     * ground for a grant. */
    bool links_back;
};

void fs_repository_find(const char *folder, struct fs_repository *repository);
