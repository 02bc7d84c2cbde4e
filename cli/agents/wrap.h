/* Rewrites an agent's shell command so that it runs in the sandbox, and otherwise as it would have
 * in the agent's own shell. */
#pragma once

#include "cli/agents/call.h"
#include "cli/cli.h"
#include "policy/exec/shell/shell_script.h"

struct wrapping {
    const struct tool_call *call;
    const struct agent_tool *tool;
    const struct ruleset *ruleset;
    struct policy_choice choice; /* the file's path is absolute */
};

/* Adds the command that replaces `text`, whose commands are in `script`. */
void wrap_add_command(const struct wrapping *wrapping, const char *text,
                      const struct shell_script *script, struct buffer *out);
/* A model imitates the wrapped commands that it sees in its history. `command` is a call of picket
 * that makes up the whole of `text`. If it has the flags that we would give it, or none but -c,
 * this returns the script inside. Otherwise it returns NULL. */
const char *wrap_script_within(const struct wrapping *wrapping, const struct shell_command *command,
                               const char *text);
