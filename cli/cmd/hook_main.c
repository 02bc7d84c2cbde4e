/* The subcommands that agents call. Each reads one event from standard input and prints one reply.
 */
#include "base/text.h"
#include "cli/agents/evaluate.h"
#include "cli/agents/hook_command.h"
#include "policy/fs/agent_files.h"
#include <unistd.h>

/* The only exit status that every agent treats as a denial. With any other, the call would go
 * ahead. */
#define HOOK_STATUS_DENIED 2

static const struct option_spec option_table[] = {
    POLICY_OPTIONS(struct hook_options, policy),
    HOOK_OPTIONS(0),
};

static const struct agent *agent_called_by(const char *flag)
{
    for (const struct agent *agent = agents; agent < agents + AGENT_COUNT; agent++)
        if (text_equal(agent_files_flag(agent->name), flag))
            return agent;
    return NULL;
}

static bool wants_wrapping(const struct tool_call *call, bool requested)
{
    const struct agent *agent = call->agent;
    const char *value =
        agent->wrap_variable ? context_variable(&call->context, agent->wrap_variable) : NULL;
    return agent->replies.wrap &&
           (!agent->wraps_on_request || requested || (value && agent_names_hold("1|true", value)));
}

static bool evaluate_event(struct tool_call *call, const struct agent *agent,
                           struct hook_options options, struct decision *decision,
                           struct error *error)
{
    char settings[PATH_MAX];
    if (!tool_call_read(call, agent, STDIN_FILENO, error) ||
        !hook_command_pin(&options.policy, settings, error))
        return false;
    options.wrap = wants_wrapping(call, options.wrap);
    return evaluate_call(call, &options, decision, error);
}

static int print_reply(const char *pattern, const struct buffer *value)
{
    AUTO_BUFFER struct buffer out = {0};
    if (!pattern)
        return 0;
    hook_command_fill(pattern, buffer_text(value), buffer_text(value), &out);
    buffer_add_char(&out, '\n');
    out.failed |= value->failed;
    return cli_print(&out) == 0 ? 0 : HOOK_STATUS_DENIED;
}

static int send_reply(const struct replies *replies, const struct decision *decision)
{
    AUTO_BUFFER struct buffer reason = {0};
    bool asks = decision->kind == DECISION_ASK;
    text_add_json(&reason, buffer_text(&decision->reason));
    if (decision->kind == DECISION_DENY && replies->deny && decision->reason.size)
        return print_reply(replies->deny, &reason);
    if (decision->kind == DECISION_DENY) {
        cli_error("%s", buffer_text(&decision->reason));
        return HOOK_STATUS_DENIED;
    }
    if (decision->input.size)
        return print_reply(asks ? replies->wrap_and_ask : replies->wrap, &decision->input);
    return print_reply(asks ? replies->ask : replies->pass, &reason);
}

static int hook_main(const struct invocation *invocation)
{
    const struct agent *agent = agent_called_by(invocation->subcommand->name);
    const struct hook_options *options = invocation->options;
    AUTO_TOOL_CALL struct tool_call call = {0};
    struct decision decision = {0};
    struct error error;
    if (!agent)
        return HOOK_STATUS_DENIED;
    if (!evaluate_event(&call, agent, *options, &decision, &error)) {
        decision_free(&decision);
        decision = (struct decision){DECISION_DENY};
        buffer_printf(&decision.reason, "picket denied this call, since it can't be judged: %s",
                      error.text);
    }
    int status = send_reply(&call.agent->replies, &decision);
    decision_free(&decision);
    return status;
}

#define HOOK_SUBCOMMAND(flag, title)                                                               \
    {                                                                                              \
        .name = (flag), .summary = "Run as the hook of " title "; see `hooks install`",            \
        SUBCOMMAND_OPTIONS(option_table, struct hook_options), .usage_status = HOOK_STATUS_DENIED, \
        .run = hook_main                                                                           \
    }

const struct subcommand cmd_hook_claude = HOOK_SUBCOMMAND("--claude-pre-tool-use", "Claude Code");
const struct subcommand cmd_hook_codex = HOOK_SUBCOMMAND("--codex-pre-tool-use", "Codex");
const struct subcommand cmd_hook_cursor = HOOK_SUBCOMMAND("--cursor-pre-tool-use", "Cursor");
const struct subcommand cmd_hook_devin = HOOK_SUBCOMMAND("--devin-pre-tool-use", "Devin");
const struct subcommand cmd_hook_gemini = HOOK_SUBCOMMAND("--gemini-pre-tool-use", "Gemini CLI");
const struct subcommand cmd_hook_hermes = HOOK_SUBCOMMAND("--hermes-pre-tool-use", "Hermes");
const struct subcommand cmd_hook_opencode = HOOK_SUBCOMMAND("--opencode-pre-tool-use", "OpenCode");
const struct subcommand cmd_hook_windsurf = HOOK_SUBCOMMAND("--windsurf-hook", "Windsurf");
