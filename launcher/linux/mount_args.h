/* Writes the part of bubblewrap's command line that sets up the sandbox's files. `{0}` is an empty
 * one. It owns the words, and the descriptors that they refer to. */
#pragma once

#include "base/strvec.h"
#include "launcher/linux/mounts.h"

#define MOUNT_ARGS_MAX_FDS 32
/* Beyond this many, a file that bubblewrap masks shows as a device. */
#define MOUNT_ARGS_MAX_MASKS 128

struct mount_args {
    struct strvec words;
    /* bubblewrap must inherit them under these same numbers. */
    int fds[MOUNT_ARGS_MAX_FDS + MOUNT_ARGS_MAX_MASKS];
    size_t fd_count, mask_count;
};

/* Adds one resolved mount. `tmp_size` limits a writable tmpfs, unless it is 0. With
 * `init_seals`, a hidden folder is left open for the init to add to. */
void mount_args_add(struct mount_args *args, const struct mount *mount, uint64_t tmp_size,
                    bool init_seals);
/* Shows the contents of `fd` as a read-only file at `path`, and takes over the descriptor. A
 * negative one means that the caller failed to make it, and has set the error. */
bool mount_args_add_file(struct mount_args *args, int fd, const char *mode, const char *path,
                         struct error *error) MUST_USE;
/* Takes over a descriptor that bubblewrap is to inherit. */
bool mount_args_pass_fd(struct mount_args *args, int fd, struct error *error) MUST_USE;
/* Nothing can be added to /dev after this. */
void mount_args_seal_dev(struct mount_args *args, const struct mounts *mounts);
void mount_args_close_fds(struct mount_args *args);

/* Whether it is a tmpfs to be made read-only, once all that goes into it is there. */
bool mount_is_sealed(const struct mount *mount);
/* The name of a kind of mount in `config plan`. */
const char *mount_label(enum mount_kind kind);
