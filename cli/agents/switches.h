/* The settings with which an agent skips a hook that is installed. */
#pragma once

#include "cli/agents/agent.h"
#include "policy/core/context.h"

/* Fails, with the reason and the remedy, if the agent would not call the hook in `file` when it is
 * started in the context's folder. */
bool switches_check(const struct agent *agent, const struct context *context, const char *file,
                    struct error *error) MUST_USE;
