/* Changes a running sandbox's mounts, from a process outside its PID namespace. The user owns the
 * sandbox's user namespace, so this takes no privilege on the host, and gives none to the init. */
#pragma once

#include "base/error.h"

struct sandbox_view {
    int host_root;
    int descriptors; /* /proc/self/fd */
    int sandbox;     /* its mount namespace */
    int workshop;    /* a private copy of the host's mount namespace, where mounts are prepared */
};

/* Moves the process, which must have one thread, into the mount namespace for good. Absolute paths
 * are then the sandbox's. The descriptor must stay open. The working directory belongs to this
 * module. */
bool sandbox_view_enter(struct sandbox_view *view, int mount_namespace, struct error *error)
    MUST_USE;
/* Masks the path if the sandbox sees the host's file or folder there. Otherwise does nothing. */
bool sandbox_view_hide(const struct sandbox_view *view, const char *path, struct error *error)
    MUST_USE;
/* For a file that is mounted by itself in a read-only tmpfs: if the host has another regular file
 * at the path now, shows that one. A reader finds the old file or the new, and nothing between. */
bool sandbox_view_refresh(const struct sandbox_view *view, const char *path, struct error *error)
    MUST_USE;
