/* Writes the part of bubblewrap's command line that sets up the sandbox's files. `{0}` is an empty
 * one. It owns the words, and the descriptors that they refer to. */
#pragma once

#include "base/strvec.h"
#include "launcher/linux/mounts.h"

#define MOUNT_ARGS_MAX_FDS 32

struct mount_args {
    struct strvec words;
    int fds[MOUNT_ARGS_MAX_FDS]; /* bubblewrap must inherit them under these same numbers */
    size_t fd_count;
};

/* Adds one resolved mount. `tmp_size` limits a writable tmpfs, unless it is 0. */
void mount_args_add(struct mount_args *args, const struct mount *mount, uint64_t tmp_size);
/* Shows the contents of `fd` as a read-only file at `path`, and takes over the descriptor. A
 * negative one means that the caller failed to make it, and has set the error. */
bool mount_args_add_file(struct mount_args *args, int fd, const char *mode, const char *path,
                         struct error *error) MUST_USE;
/* Takes over a descriptor that bubblewrap is to inherit. */
bool mount_args_pass_fd(struct mount_args *args, int fd, struct error *error) MUST_USE;
/* Makes the empty and hidden folders read-only, so nothing can be added after it. With
 * `init_mounts` it skips those that mount_can_be_late leaves to the init. */
void mount_args_seal(struct mount_args *args, const struct mounts *mounts, bool init_mounts);
void mount_args_close_fds(struct mount_args *args);

/* Whether the init could make this mount after bubblewrap has made the others. */
bool mount_can_be_late(const struct mount *mount);
/* The name of a kind of mount in `config plan`. */
const char *mount_label(enum mount_kind kind);
