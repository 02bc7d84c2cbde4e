/* The files that a sandbox gets for request rules and secrets: the masked copies of `maskFiles`,
 * and the run's CA in a bundle, in the system's bundle and in Java's stores.
 *
 * The proxy's process makes the CA while the sandbox starts, so that the key is nowhere else and
 * the two take no longer than one. The files that hold the certificate are therefore still empty
 * when bubblewrap gets their descriptors. It reads a pipe before them, which is closed once they
 * are filled. The caller owns the struct; `{0}` is an empty one. */
#pragma once

#include "launcher/interception.h"
#include "launcher/linux/mount_args.h"

#define INTERCEPTION_MOST_FILES 12

enum ca_file_kind {
    CA_FILE_SHORT,
    CA_FILE_BUNDLE,
    CA_FILE_KEYSTORE
};

struct ca_file {
    enum ca_file_kind kind;
    int fd;
    struct buffer original; /* of a keystore */
};

struct interception_files {
    const struct interception *interception;
    struct ca_file files[INTERCEPTION_MOST_FILES];
    size_t count;
    int gate; /* the pipe's end, if `waiting` */
    bool waiting;
};

/* Adds the files to bubblewrap's arguments, and takes the masks that they replace out of `mounts`.
 */
bool interception_files_add(struct interception_files *files, struct mounts *mounts,
                            struct mount_args *args, struct error *error) MUST_USE;
/* Fills the files, and lets bubblewrap go on. */
bool interception_files_fill(struct interception_files *files, const char *certificate,
                             struct error *error) MUST_USE;
/* Lets bubblewrap go on, filled or not. It may be called again. */
void interception_files_close(struct interception_files *files);
