/* The broker's part under allowNestedSandboxes, where grants are writable mounts and a caller may
 * have namespaces of its own.
 *
 * The kernel locks the sandbox's mounts in a nested namespace, so none can be unmounted or made
 * writable there. But it refuses to remove or rename a mount point only if the mount is in the
 * caller's namespace, and a nested one can drop the whole tree while it keeps a descriptor of a
 * writable folder. So the broker makes those calls for such a caller, from the namespace that has
 * every mount. It uses the caller's own view of the folder, whose read-only mounts still hold. */
#pragma once

#include "launcher/init/broker/seccomp_notify.h"

/* Returns true, with the call's result, unless the usual handler should take the call. */
bool nested_handle(struct notification *call, int *result);
/* Whether the caller is in the sandbox's own mount namespace. */
bool nested_has_our_mounts(const struct notification *call);
/* Opens a path with O_PATH as a thread would, under its own root. `folder` is one of its
 * descriptors, or AT_FDCWD. Fails with -1 and errno. */
int nested_open(pid_t thread, int folder, const char *path);
/* The init's number for a thread that the caller knows as `pid`. -1 if there is none, or if the
 * caller has a PID namespace of its own and the kernel is older than 6.11. */
pid_t nested_pid(const struct notification *call, pid_t pid);
