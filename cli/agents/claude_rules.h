/* Claude Code matches its own permission rules against the command that a hook returns. A rule such
 * as `Bash(git push *)` never matches a wrapped command, so the hook applies Claude Code's ask and
 * deny rules itself, before wrapping. */
#pragma once

#include "base/strvec.h"
#include "cli/agents/decision.h"
#include "policy/core/context.h"
#include "policy/exec/shell/shell_script.h"

/* Adds the path of each of Claude Code's managed settings files, whether or not it exists. */
void claude_rules_managed_files(struct strvec *out);
/* `script` holds the commands of `text`. */
void claude_rules_apply(const struct context *context, const char *text,
                        const struct shell_script *script, struct decision *decision);
