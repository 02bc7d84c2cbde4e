/* Questions on behalf of a program that runs in no sandbox, such as an agent's file tool. A sandbox
 * may always write in its own /tmp and /dev/shm; that program would be writing in the host's. */
#pragma once

#include "policy/ruleset.h"

/* Whether this process runs under picket. */
bool host_view_in_sandbox(const struct context *context);
/* Makes those folders need a grant like any other, unless this process is in a sandbox after all.
 * The ruleset is then no longer fit for a run. */
bool host_view_take(struct ruleset *ruleset, struct error *error) MUST_USE;
