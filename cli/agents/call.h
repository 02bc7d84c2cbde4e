/* One tool call, as an agent's event describes it. A call owns the event, into which its pointers
 * lead; `{0}` is an empty one. */
#pragma once

#include "base/json/jsonc.h"
#include "cli/agents/agent.h"
#include "policy/core/context.h"

struct tool_call {
    const struct agent *agent;
    struct jsonc event;
    const char *tool;
    const struct jsonc_node *input;
    /* The project, whose policy holds wherever the agent has gone since. */
    struct context context;
    char cwd[PATH_MAX]; /* where relative paths start */
};

/* Reads the event from a descriptor, to its end. Free the call even after a failure. */
bool tool_call_read(struct tool_call *call, const struct agent *agent, int fd, struct error *error)
    MUST_USE;
void tool_call_free(struct tool_call *call);
#define AUTO_TOOL_CALL __attribute__((cleanup(tool_call_free)))

/* The first row at or after `from` that describes the call's tool, or NULL. */
const struct agent_tool *tool_call_row(const struct tool_call *call, const struct agent_tool *from);
/* The first string in the input under one of the keys that isn't empty, or NULL. */
const char *tool_call_text(const struct tool_call *call, const char *keys);
/* The input as JSON, with a new string in place of one member's value. */
void tool_call_add_input(const struct tool_call *call, const char *key, const char *value,
                         struct buffer *out);
