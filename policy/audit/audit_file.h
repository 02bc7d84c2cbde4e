/* The audit log on disk, which any number of processes share. It is opened on first use. When a new
 * day (UTC) begins, FILE becomes FILE.YYYY-MM-DD, and days past their time are deleted. Nothing
 * here takes a lock or waits for a reader, so nobody can stall a writer. The caller owns the
 * struct, and uses it from one thread. */
#pragma once

#include "base/strvec.h"
#include "policy/core/policy.h"
#include <time.h>

struct audit_file {
    char path[PATH_MAX];
    unsigned keep_days;
    int fd;
    bool is_stream; /* a pipe, a socket, a device or an inherited descriptor: never rotated */
    bool torn;      /* its last line has no end */
    time_t checked; /* when `fd` was last known to be the right file */
};

/* Takes the path and keepDays from the policy, or keepDays from the user's own if that keeps the
 * same log for longer. It changes nothing on disk. */
bool audit_file_init(struct audit_file *file, const struct policy *policy,
                     const struct context *context, struct error *error) MUST_USE;
/* For a caller that wants to hear of trouble early, or is about to confine itself to the folder. */
bool audit_file_open(struct audit_file *file, time_t now, struct error *error) MUST_USE;
/* Appends whole lines with one write. It can be called again after a failure. */
bool audit_file_write(struct audit_file *file, time_t now, const char *lines, size_t size,
                      struct error *error) MUST_USE;
void audit_file_close(struct audit_file *file);

/* The paths of the earlier days that are still there, oldest first. */
void audit_file_earlier(const struct audit_file *file, struct strvec *out);
