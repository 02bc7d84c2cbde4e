/* An open that the rules allow, from the broker's own call to the caller's new descriptor.
 *
 * The kernel reserves a descriptor before it looks at the path, so an open that fails with EMFILE
 * changes nothing. The broker can only install one afterwards. So it first checks that there is
 * room, and near the limit, where another thread may take that room, it truncates last. */
#pragma once

#include "launcher/init/broker/seccomp_notify.h"

struct opening {
    int flags;
    mode_t mode;
    uint64_t resolve;
    bool near_limit; /* the caller has few descriptors left */
    bool is_fifo;    /* set by opening_try */
};

/* Returns EMFILE if the caller has no free descriptor, and otherwise 0. Sets `near_limit`. */
int opening_check_room(const struct notification *call, struct opening *opening) MUST_USE;
/* Creates a regular file, or fails with EEXIST. Returns 0 with *fd open, or an errno. */
int opening_create(int folder, const char *name, const struct opening *opening, int *fd) MUST_USE;
/* Opens a regular file or a FIFO without blocking. Returns 0 with *fd open, or an errno. */
int opening_try(int folder, const char *name, struct opening *opening, int *fd) MUST_USE;
/* Whether the caller would wait, where opening_try gave `result`. */
bool opening_would_block(const struct opening *opening, int result);
/* Makes `fd` the call's result and closes it. Returns the handler's result. */
int opening_hand_over(const struct notification *call, const struct opening *opening, int fd)
    MUST_USE;
/* Whether an open with these flags may make a file, and so takes a mode. */
bool open_flags_create(int flags);
