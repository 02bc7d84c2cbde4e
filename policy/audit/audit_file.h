/* The audit log on disk, which any number of processes share. It is opened on first use. When a new
 * day (UTC) begins, FILE is renamed to FILE.YYYY-MM-DD, and files older than keepDays are deleted.
 * Nothing here takes a lock or, unless `waits` is set, waits for a reader, so no other process can
 * stall a writer. The
 * caller owns the struct, and uses it from one thread. */
#pragma once

#include "base/strvec.h"
#include "policy/core/policy.h"
#include <sys/types.h>
#include <time.h>

struct audit_file {
    char path[PATH_MAX];
    unsigned keep_days;
    int fd;
    bool is_stream; /* a pipe, a socket, a device or an inherited descriptor: never rotated */
    bool torn;      /* the last line lacks its line break */
    bool waits;     /* for a stream's reader, however long; the caller may set it */
    off_t size;     /* of a regular file after the last write, to notice that it was cut */
    time_t checked; /* when `fd` was last known to be the right file */
    struct context context;
};

/* Takes the path and keepDays from the policy. If the user's own policy keeps the same log for
 * longer, its keepDays wins. Nothing on disk changes. */
bool audit_file_init(struct audit_file *file, const struct policy *policy,
                     const struct context *context, struct error *error) MUST_USE;
/* Opens the log, and rotates it if that is due. audit_file_write does this by itself; call it first
 * to get errors early or to learn `is_stream`. */
bool audit_file_open(struct audit_file *file, time_t now, struct error *error) MUST_USE;
/* Appends whole lines with one write. It can be called again after a failure. */
bool audit_file_write(struct audit_file *file, time_t now, const char *lines, size_t size,
                      struct error *error) MUST_USE;
void audit_file_close(struct audit_file *file);

/* Adds the paths of the rotated files, oldest first. */
void audit_file_earlier(const struct audit_file *file, struct strvec *out);
