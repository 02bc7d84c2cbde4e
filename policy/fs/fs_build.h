/* The stages of fs_rules_build, which share this state. */
#pragma once

#include "policy/fs/fs_anchors.h"
#include "policy/fs/fs_git.h"
#include "policy/fs/fs_index.h"
#include "policy/fs/fs_platform.h"
#include "policy/fs/fs_roots.h"
#include "policy/fs/fs_set.h"

struct fs_build {
    struct fs_rules *rules;
    const struct policy *policy;
    const struct context *context;
    const struct fs_platform *platform;
    char home[PATH_MAX]; /* with symlinks resolved; "" if there is none */
    struct fs_repository repository;
    struct fs_roots roots; /* around the working directory */
    struct fs_anchors anchors;
    struct fs_index grants; /* the write grants, while the entries are added */
    struct error *error;
};

/* Whether the sandbox's /tmp is the host's. */
static inline bool fs_tmp_is_shared(const struct fs_build *build)
{
    return build->rules->share_tmp || !build->platform->scratch_folders[0];
}

/* The entries of the policy's own lists. */
bool fs_add_entries(struct fs_build *build) MUST_USE;
bool fs_add_private_caches(struct fs_build *build) MUST_USE;
/* Under defaultDenyRead, grants the files that the user's git settings name. */
bool fs_add_user_git_files(struct fs_build *build) MUST_USE;
