/* Resolves a path in a trapped call as its caller would see it. The init and the command have the
 * same mounts and the same root, so only /proc/self differs between them. */
#pragma once

#include "base/linux/no_links.h"
#include "launcher/init/broker/long_path.h"
#include "launcher/init/broker/seccomp_notify.h"
#include "policy/fs/fs_rules.h"
#include <sys/stat.h>

struct target {
    /* With symlinks resolved; on failure, as far as they could be. It may not fit in PATH_MAX. */
    char path[LONG_PATH_MAX];
    const char *name; /* its last component; "." for the root */
    int parent;       /* the folder that holds it, in the sandbox's mounts */
    /* Used instead of `parent` if the path named a descriptor that is already open for writing, or
     * whose file has no name. */
    int held;
    bool exists;
    struct stat status;
    bool slash;                   /* the path ended in one */
    bool dots;                    /* it ended in `.` or `..` */
    const struct fs_rule *denial; /* a rule that denies one of the symlinks in the path */
};

enum target_option {
    TARGET_FOLLOWS = 1, /* follow a symlink in the last component */
    TARGET_READS = 2,   /* check symlinks' names for reading, not writing */
};

void target_close(struct target *target);
#define TARGET(name)                                                                               \
    __attribute__((cleanup(target_close))) struct target name;                                     \
    (name).parent = (name).held = -1

/* Each returns 0, or the errno that the call would fail with. */
int target_of_text(struct target *target, const struct notification *call, int folder,
                   const char *text, unsigned options) MUST_USE;
/* The call's first or second path. */
int target_of_argument(struct target *target, const struct notification *call, int which,
                       unsigned options) MUST_USE;
/* Resolves the call's first path, which must exist. */
int target_of_file(struct target *target, const struct notification *call, bool follows) MUST_USE;
int target_of_descriptor(struct target *target, const struct notification *call, int fd) MUST_USE;

/* The path of one of the broker's own descriptors. */
int own_descriptor_path(int fd, char out[PATH_MAX]) MUST_USE;

static inline bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
