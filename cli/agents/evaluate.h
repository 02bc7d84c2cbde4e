/* Decides one tool call, for any agent. The caller owns the decision. */
#pragma once

#include "cli/agents/call.h"
#include "cli/agents/decision.h"
#include "cli/cli.h"

/* Returns false if the call can't be evaluated, which the caller must treat as a denial. */
bool evaluate_call(const struct tool_call *call, struct policy_choice choice, bool wrap,
                   struct decision *decision, struct error *error) MUST_USE;
