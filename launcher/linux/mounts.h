/* Works out a sandbox's mounts. The caller adds candidate paths. Each is checked against the rules,
 * and gets a mount only if its verdict differs from what it inherits from its parent. `{0}` with
 * `rules` set is an empty list, and like a buffer it remembers a failed allocation. */
#pragma once

#include "policy/fs/fs_rules.h"
#include <sys/types.h>

/* If one path is added twice, the kind that comes first here wins. */
enum mount_kind {
    MOUNT_DEV,
    MOUNT_HOST_DEV,
    MOUNT_PROC,
    MOUNT_SCRATCH,
    MOUNT_EMPTY, /* a read-only folder with nothing of the host's in it */
    MOUNT_DEVICE,
    MOUNT_HIDE, /* becomes one of the next two, if the path would be seen */
    MOUNT_HIDE_FILE,
    MOUNT_HIDE_FOLDER,
    MOUNT_LINK,     /* a copy of the host's symlink, if that would not be visible */
    MOUNT_FOLDER,   /* as MOUNT_BY_RULES, but an empty folder where nothing would be seen */
    MOUNT_BY_RULES, /* becomes whatever the rules call for */
    MOUNT_READ_ONLY,
    MOUNT_WRITABLE,
    MOUNT_PIN, /* a writable folder mounted on itself, so that it can't be moved away */
};

struct mount {
    enum mount_kind kind;
    const char *path;
    size_t parent;     /* the index of the mount that it lies in; the first mount is the root */
    mode_t type;       /* of the host's file, for a mount that the rules called for */
    bool holds_others; /* a later mount brings something of the host's into it */
    bool replaced;     /* a mask that isn't made, since a file of picket's covers the path */
    bool narrows;      /* it only restricts what is already visible */
};

struct mounts {
    const struct fs_rules *rules;
    bool writable; /* grants are mounted writable, because the broker makes no writes */
    bool nests;    /* the command may make mount namespaces */
    struct mount *items;
    size_t count;
    struct arena arena;
    bool failed;
};

void mounts_free(struct mounts *mounts);
/* The path must have its symlinks resolved, except for the last component of a MOUNT_LINK. */
void mounts_add(struct mounts *mounts, enum mount_kind kind, const char *path);
/* Replaces what was added with the mounts to make, parents first. */
bool mounts_resolve(struct mounts *mounts, struct error *error) MUST_USE;
/* After mounts_resolve: whether the sandbox sees the host's file or folder at this path. */
bool mounts_show(const struct mounts *mounts, const char *path);
