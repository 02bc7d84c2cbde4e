/* One tool call, parsed from an agent's event. The call owns the event, and its pointers point into
 * that. `{0}` is an empty call. */
#pragma once

#include "base/json/jsonc.h"
#include "cli/agents/agent.h"
#include "policy/core/context.h"

struct tool_call {
    const struct agent *agent;
    struct jsonc event;
    const char *tool;
    const struct jsonc_node *input;
    /* The project. Its policy applies even if the agent has changed directory since. */
    struct context context;
    char cwd[PATH_MAX]; /* where relative paths start */
};

/* Reads the event from a descriptor, to its end. Free the call even after a failure. */
bool tool_call_read(struct tool_call *call, const struct agent *agent, int fd, struct error *error)
    MUST_USE;
void tool_call_free(struct tool_call *call);
#define AUTO_TOOL_CALL __attribute__((cleanup(tool_call_free)))

/* Returns the first row at or after `from` that describes the call's tool, or NULL. */
const struct agent_tool *tool_call_row(const struct tool_call *call, const struct agent_tool *from);
/* Returns the first non-empty string in the input under one of the keys, or NULL. */
const char *tool_call_text(const struct tool_call *call, const char *keys);
/* Adds the input as JSON, with the value of `key` replaced by `value`. */
void tool_call_add_input(const struct tool_call *call, const char *key, const char *value,
                         struct buffer *out);
