/* Claude Code matches its own permission rules against the command that a hook hands back, in which
 * `Bash(git push *)` finds nothing. So the rules that ask or deny are applied before wrapping. */
#pragma once

#include "cli/agents/decision.h"
#include "policy/core/context.h"
#include "policy/exec/shell/shell_script.h"

/* `script` holds the commands of `text`. */
void claude_rules_apply(const struct context *context, const char *text,
                        const struct shell_script *script, struct decision *decision);
