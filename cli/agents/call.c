#include "cli/agents/call.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include <unistd.h>

static const char *absolute(const char *path)
{
    return path && path[0] == '/' ? path : NULL;
}

/* With several workspace roots, use the first. Using the one that holds the subject would let the
 * agent choose its policy. */
static const char *first_root(const struct jsonc_node *event)
{
    const struct jsonc_node *roots = jsonc_member(event, "workspace_roots");
    return roots ? absolute(jsonc_string(roots->first)) : NULL;
}

static bool find_folders(struct tool_call *call, struct error *error)
{
    const char *variable = call->agent->workspace_variable;
    const struct jsonc_node *stated = jsonc_member(call->event.root, "cwd");
    const char *cwd = absolute(jsonc_string(stated));
    const char *workspace =
        variable ? absolute(text_variable(process_environment(), variable)) : NULL;
    if (stated && !cwd && stated->type != JSONC_NULL && !text_equal(stated->text, ""))
        return fail(error, "the event's cwd is not an absolute path");
    if (!workspace)
        workspace = first_root(call->event.root);
    if (!workspace && !call->agent->model_picks_cwd)
        workspace = cwd;
    if (!context_init(&call->context, workspace, NULL, error))
        return false;
    call->context.agent = call->agent->name;
    return text_copy(call->cwd, PATH_MAX, cwd ? cwd : call->context.cwd) ||
           fail(error, "the event's cwd is longer than %d bytes", PATH_MAX - 1);
}

/* An event that exists for only one kind of call may name no tool. The event's name then stands for
 * the tool, and the event itself is the input. */
static bool find_tool(struct tool_call *call, struct error *error)
{
    const struct agent *agent = call->agent;
    const struct jsonc_node *event = call->event.root;
    call->tool = jsonc_string(jsonc_member(event, agent->tool_key));
    call->input = jsonc_member(event, agent->input_key);
    if (call->tool && *call->tool)
        return !tool_call_row(call, agent->tools) ||
               (call->input && call->input->type == JSONC_OBJECT) ||
               fail(error, "the event's %s is not an object", agent->input_key);
    call->tool = jsonc_string(jsonc_member(event, "hook_event_name"));
    call->input = event;
    return (call->tool && tool_call_row(call, agent->tools)) ||
           fail(error, "the event has no %s", agent->tool_key);
}

/* Devin also runs Claude Code's hooks, but with tools of its own. */
static void find_caller(struct tool_call *call)
{
    const char *tool = jsonc_string(jsonc_member(call->event.root, call->agent->tool_key));
    const struct agent *devin = &agents[AGENT_DEVIN];
    if (call->agent != &agents[AGENT_CLAUDE] || !tool ||
        !text_variable(process_environment(), devin->workspace_variable))
        return;
    call->tool = tool;
    if (tool_call_row(call, devin->tools))
        call->agent = devin;
}

bool tool_call_read(struct tool_call *call, const struct agent *agent, int fd, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    call->agent = agent;
    if (isatty(fd))
        return fail(error, "this is a hook, to which %s sends an event on standard input",
                    agent->title);
    if (!file_read_fd(fd, JSONC_MAX_BYTES, &text, error))
        return fail_within(error, "can't read the event");
    if (!jsonc_parse(&call->event, "event", buffer_text(&text), text.size, error))
        return false;
    find_caller(call);
    return find_tool(call, error) && find_folders(call, error);
}

void tool_call_free(struct tool_call *call)
{
    jsonc_free(&call->event);
}

const struct agent_tool *tool_call_row(const struct tool_call *call, const struct agent_tool *from)
{
    while (from->names && !agent_names_hold(from->names, call->tool))
        from++;
    return from->names ? from : NULL;
}

const char *tool_call_text(const struct tool_call *call, const char *keys)
{
    for (const struct jsonc_node *node = call->input->first; keys && node; node = node->next)
        if (agent_names_hold(keys, node->key) && jsonc_string(node) && *node->text)
            return node->text;
    return NULL;
}

static void add_node(const struct jsonc_node *node, const struct jsonc_node *replaced,
                     const char *value, struct buffer *out)
{
    if (node == replaced || node->type == JSONC_STRING) {
        text_add_json(out, node == replaced ? value : node->text);
        return;
    }
    if (node->text) {
        buffer_add_text(out, node->text);
        return;
    }
    buffer_add_char(out, node->type == JSONC_OBJECT ? '{' : '[');
    for (const struct jsonc_node *child = node->first; child; child = child->next) {
        if (child->key) {
            text_add_json(out, child->key);
            buffer_add_char(out, ':');
        }
        add_node(child, replaced, value, out);
        buffer_add_text(out, child->next ? "," : "");
    }
    buffer_add_char(out, node->type == JSONC_OBJECT ? '}' : ']');
}

void tool_call_add_input(const struct tool_call *call, const char *key, const char *value,
                         struct buffer *out)
{
    add_node(call->input, jsonc_member(call->input, key), value, out);
}
