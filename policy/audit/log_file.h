/* Opens the destination of a log, outside the sandbox, without being led astray by what a sandbox
 * left behind under this policy or another.
 *
 * A symlink is followed, and a FIFO or a file with several hard links is written to, only in a
 * folder where no sandbox makes them: the system's, or picket's state. Symlinks to folders are also
 * followed on the usual way to the state, as in ~/.local/state. The resolved path is then opened
 * one component at a time with O_NOFOLLOW, so a symlink that appears meanwhile is an error.
 *
 * The caller owns every descriptor. They close on exec. */
#pragma once

#include "policy/core/context.h"

struct log_place {
    char path[PATH_MAX]; /* with symlinks resolved */
    int folder;          /* the parent directory of `path`; -1 for an inherited descriptor */
    int inherited;       /* the descriptor that the path names, or -1 */
    bool is_safe;        /* no sandbox makes anything in the folder */
    bool is_linked;      /* the last component was a symlink */
    bool is_magic;       /* `path` is a symlink in /proc, which only the kernel can follow */
};

/* Finds the place of the log at the absolute `path`. It refuses one that holds credentials or runs
 * by itself later. With `make_folders`, missing parent directories are made with mode 0700. */
bool log_place_find(struct log_place *place, const struct context *context, const char *path,
                    bool make_folders, struct error *error) MUST_USE;
void log_place_close(struct log_place *place);
#define AUTO_LOG_PLACE __attribute__((cleanup(log_place_close)))

/* An inherited descriptor is duplicated, since a socket can't be reopened and a file would lose its
 * offset. Anything else is opened with O_APPEND and O_NONBLOCK, and a new file gets mode 0600.
 * Unless `is_stream` is set, the result is a regular file that can be read too, and the caller must
 * check that what it holds is a log. */
int log_file_open(const struct log_place *place, bool *is_stream, struct error *error);
/* Makes a folder of picket's state by the same rules, and resolves its symlinks in place. */
bool log_folder_make(const struct context *context, char folder[PATH_MAX], struct error *error)
    MUST_USE;
