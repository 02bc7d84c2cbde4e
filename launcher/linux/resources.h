/* Enforces the policy's limits on Linux, with a cgroup if one can be used, and otherwise with
 * resource limits, which the init sets. */
#pragma once

#include "launcher/init/protocol/launch.h"
#include "launcher/linux/cgroup.h"

/* Fills in `cgroup` and `out`, and warns of each limit that won't cover the whole sandbox. */
bool resources_prepare(const struct ruleset *ruleset, const struct sink *sink,
                       struct cgroup *cgroup, struct launch_limits *out, struct error *error)
    MUST_USE;
/* Warns if limits.tmpSize won't apply to /tmp. `unsized` means that bubblewrap lacks --size. */
bool resources_check_tmp(const struct policy *policy, bool unsized, const struct sink *sink,
                         struct error *error) MUST_USE;
void resources_describe(const struct ruleset *ruleset, bool unsized, struct buffer *out);
