/* Decides one tool call, for any agent. The caller owns the decision. */
#pragma once

#include "cli/agents/call.h"
#include "cli/agents/decision.h"
#include "cli/agents/hook_command.h"

/* Returns false if the call can't be evaluated, which the caller must treat as a denial. The
 * path of the options' policy file must be absolute. */
bool evaluate_call(const struct tool_call *call, const struct hook_options *options,
                   struct decision *decision, struct error *error) MUST_USE;
