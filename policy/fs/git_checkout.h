/* What git tracks in a checkout, read when a verdict depends on it. Paths are clean and absolute,
 * and are looked up under the descriptor `root`, or as they stand if that is AT_FDCWD.
 *
 * A run can add a key to the index. The broker then lists it in the gitdir's GIT_DISTRUST_FILE,
 * which no run can change, and it doesn't count as tracked in that run or a later one. */
#pragma once

#include "base/buffer.h"
#include "policy/fs/git_index.h"
#include <limits.h>
#include <stdint.h>

/* Holds paths relative to the checkout, one on a line. The line GIT_DISTRUST_ALL stands for all. */
#define GIT_DISTRUST_FILE "picket-untracked"
#define GIT_DISTRUST_ALL "/"

/* Appends a regular file, which must not be a symlink. On failure the cause is in errno. */
bool git_read_file_at(int folder, const char *name, size_t limit, struct buffer *out) MUST_USE;
/* Finds the checkout that a gitdir serves. False if the folder is no gitdir, or is a bare one. */
bool git_checkout_of(int root, const char *gitdir, char checkout[PATH_MAX]) MUST_USE;
/* Finds a checkout's gitdir, which must name the checkout in turn. */
bool git_gitdir_of(int root, const char *checkout, char gitdir[PATH_MAX]) MUST_USE;
/* Visits each path, relative to the checkout, that its index lists. */
void git_each_listed(int root, const char *checkout, git_index_visitor *visit, void *context);
/* Whether the nearest checkout around the path tracks it, and not because a run added it. */
bool git_is_tracked(int root, const char *path);
/* Whether the index of any checkout above `folder` lists the path, whoever added it. */
bool git_is_listed_above(int root, const char *folder, const char *path);
/* Whether the folder's .git is a gitdir with a config, or a file that git_gitdir_of accepts. */
bool git_is_checkout(int root, const char *folder);
/* A path's birth time, as in fs_times.h. */
uint64_t git_birth_time(int root, const char *path);
/* Whether the gitdir is that of a linked worktree whose checkout no longer exists. */
bool git_worktree_is_gone(int root, const char *gitdir);
/* Whether the gitdir's GIT_DISTRUST_FILE lists a path, or can't be read. */
bool git_distrusts(int root, const char *gitdir, const char *relative);
/* Whether a .git is an empty file, which caches hold so that git looks no further up. */
bool git_is_marker(int root, const char *path);
/* The slash before the path's first component named .git, or NULL. */
const char *git_component(const char *path);
