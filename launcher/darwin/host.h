/* All that launcher/darwin/ asks of macOS beyond POSIX. The tests put a fake behind this
 * header, and so run the rest of the folder on Linux. */
#pragma once

#include "base/strvec.h"
#include <limits.h>
#include <sys/types.h>

/* Absolute paths, since a sandbox may be able to write a folder on PATH. */
extern const char host_sandbox_exec[], host_log[];

enum host_folder {
    HOST_TEMPORARY,
    HOST_CACHE
};

/* Finds the user's temporary or cache folder, with symlinks resolved. */
bool host_folder(enum host_folder which, char out[PATH_MAX]) MUST_USE;

struct proc_entry {
    pid_t pid;
    bool stopped;
};

/* Appends a struct proc_entry for each live process whose profile has this tag. A process can leave
 * its group or session, but never its profile. */
bool host_processes(const char *tag, struct buffer *procs) MUST_USE;
