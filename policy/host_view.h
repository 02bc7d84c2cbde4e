/* Adapts a ruleset for queries about a program that runs outside any sandbox, such as an agent's
 * file tool. A sandbox may always write to its private /tmp and /dev/shm, but that program would be
 * writing to the host's. */
#pragma once

#include "policy/ruleset.h"

/* Whether this process runs under picket. */
bool host_view_in_sandbox(const struct context *context);
/* Makes those folders need a grant like any other, unless this process is itself in a sandbox.
 * Afterwards the ruleset must not be used for a run. */
bool host_view_take(struct ruleset *ruleset, struct error *error) MUST_USE;
