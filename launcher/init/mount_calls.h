/* The mount calls that work on descriptors, which older C libraries don't wrap. They set errno. */
#pragma once

#include "base/error.h"

/* Returns a detached copy of the mounts at and below `path`, or -1. An empty path is `folder`. */
int mount_clone(int folder, const char *path);
/* Attaches such a copy on the very file that `target` refers to. */
bool mount_attach(int clone, int target) MUST_USE;
/* Makes a copy, with all the mounts in it, read-only, nosuid and nodev. */
bool mount_restrict(int clone) MUST_USE;
/* Changes one mount, and none below it. */
bool mount_set_read_only(int mount, bool read_only) MUST_USE;
/* An O_PATH descriptor, or -1. A symlink on the way gives ELOOP; a final one is opened itself. */
int mount_open_path(int folder, const char *path);
