/* Lists the host's Unix sockets, so that they can be masked on kernels whose Landlock can't block
 * connections to them. */
#pragma once

#include "base/error.h"
#include "base/strvec.h"

struct host_sockets {
    struct strvec paths; /* with symlinks resolved; the caller frees them */
    bool abstract;       /* at least one socket is in the abstract namespace */
};

bool host_sockets_find(struct host_sockets *sockets, struct error *error) MUST_USE;
