/* How the policy's limits are held on Linux: by a cgroup where there is one to use, else by
 * resource limits, which the init sets. */
#pragma once

#include "launcher/init/protocol/launch.h"
#include "launcher/linux/cgroup.h"

/* Fills in `cgroup` and `out`, and tells the sink what falls short of a true total. */
bool resources_prepare(const struct ruleset *ruleset, const struct sink *sink,
                       struct cgroup *cgroup, struct launch_limits *out, struct error *error)
    MUST_USE;
/* Tells the sink if limits.tmpSize won't bind /tmp. `unsized`: bubblewrap can't size a tmpfs. */
bool resources_check_tmp(const struct policy *policy, bool unsized, const struct sink *sink,
                         struct error *error) MUST_USE;
void resources_describe(const struct ruleset *ruleset, bool unsized, struct buffer *out);
