/* Changes a running sandbox's mounts, from a process outside its PID namespace. The user owns the
 * sandbox's user namespace, so this takes no privilege on the host, and gives none to the init. */
#pragma once

#include "base/error.h"

struct sandbox_view {
    int host_root;
};

/* Moves the process, which must have one thread, into the mount namespace for good. Absolute paths
 * are then the sandbox's. The working directory belongs to this module. */
bool sandbox_view_enter(struct sandbox_view *view, int mount_namespace, struct error *error)
    MUST_USE;
/* Masks the path if the sandbox sees the host's file or folder there. Otherwise does nothing. */
bool sandbox_view_hide(const struct sandbox_view *view, const char *path, struct error *error)
    MUST_USE;
