/* Shell calls: judged by the command rules, then rewritten to run in the sandbox. */
#include "cli/agents/evaluate.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/agents/claude_rules.h"
#include "cli/agents/hook_command.h"
#include "policy/exec/shell/shell_script.h"
#include <string.h>

#define OUR_NAMES "picket|fence"

/* The subcommands that only report. */
static const struct {
    const char *first, *second;
} harmless[] = {
    {"check|log|doctor"},
    {"config", "show|lint|schema|plan"},
    {"hooks", "print"},
};

static bool is_picket(const struct evaluation *evaluation, const char *word)
{
    return agent_names_hold(OUR_NAMES, path_base(word)) ||
           text_equal(word, evaluation->ruleset->context.program);
}

static bool is_harmless(const struct shell_command *command)
{
    const char *first = command->count > 1 ? command->words[1].text : "";
    const char *second = command->count > 2 ? command->words[2].text : "";
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (agent_names_hold(harmless[i].first, first) &&
            (!harmless[i].second || agent_names_hold(harmless[i].second, second)))
            return true;
    return command->count == 2 &&
           agent_names_hold("-h|--help|-v|--version|--list-templates|--linux-features", first);
}

static void refuse_own_calls(struct evaluation *evaluation, const struct shell_script *script)
{
    for (size_t i = 0; i < script->count; i++)
        if (is_picket(evaluation, script->commands[i].words[0].text) &&
            !is_harmless(&script->commands[i]))
            evaluate_rule(
                evaluation, DECISION_DENY,
                "picket denied: an agent may not call picket or fence to choose or change "
                "the policy.\nRemedy: run the command by itself, or ask the user to make "
                "the change. `picket check` and `picket config show` are allowed.");
}

/* Whether the shell may start anywhere but in the project. */
static bool may_stray(const struct evaluation *evaluation, const struct agent_tool *tool)
{
    const struct tool_call *call = evaluation->call;
    char cwd[PATH_MAX];
    return call->agent->hides_workdir || tool_call_text(call, tool->extra) ||
           !realpath(call->cwd, cwd) || !text_equal(cwd, call->context.cwd);
}

static void add_wrapped(const struct evaluation *evaluation, const char *program,
                        struct policy_choice choice, bool pinned, const char *script,
                        struct buffer *out)
{
    text_add_shell(out, program);
    hook_command_add_policy(choice, out);
    if (pinned) {
        buffer_add_text(out, " --workspace ");
        text_add_shell(out, evaluation->ruleset->context.cwd);
    }
    buffer_add_text(out, " -c ");
    text_add_shell(out, script);
}

/* A model copies the wrapped commands that it sees in its history. Gives the script within one that
 * is spelled as we would spell it, or has no flag but -c; else NULL. */
static const char *script_within(const struct evaluation *evaluation,
                                 const struct shell_script *script, const char *text)
{
    const struct shell_command *command = script->commands;
    if (script->count != 1 || !is_picket(evaluation, command->words[0].text))
        return NULL;
    const char *inner = command->words[command->count - 1].text;
    for (int form = 0; form < 3; form++) {
        AUTO_BUFFER struct buffer ours = {0};
        add_wrapped(evaluation, command->words[0].text,
                    form ? evaluation->choice : (struct policy_choice){0}, form == 2, inner, &ours);
        if (text_equal(buffer_text(&ours), text))
            return inner;
    }
    return NULL;
}

static bool wrap(struct evaluation *evaluation, const struct agent_tool *tool, const char *text,
                 struct error *error)
{
    AUTO_BUFFER struct buffer wrapped = {0};
    if (!evaluation->ruleset->context.program[0])
        return fail(error, "can't find picket's own program");
    add_wrapped(evaluation, evaluation->ruleset->context.program, evaluation->choice,
                may_stray(evaluation, tool), text, &wrapped);
    tool_call_add_input(evaluation->call, tool->subject, buffer_text(&wrapped),
                        &evaluation->decision->input);
    return !wrapped.failed || fail_memory(error);
}

static bool evaluate_script(struct evaluation *evaluation, const struct agent_tool *tool,
                            const char *text, struct error *error)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    const char *workdir = tool_call_text(evaluation->call, tool->extra);
    char cwd[PATH_MAX];
    if (!evaluate_locate(evaluation, workdir ? workdir : ".", cwd, error) ||
        !evaluate_ask(evaluation, KIND_COMMAND, text, cwd, error))
        return false;
    shell_script_read(&script, text);
    shell_script_unwrap(&script);
    if (script.traits & SHELL_TOO_LARGE)
        return fail(error, "the command is too large or too deeply nested to be read");
    refuse_own_calls(evaluation, &script);
    if (!evaluation->wrap || evaluation->decision->kind == DECISION_DENY)
        return true;
    if (evaluation->call->agent->has_claude_rules)
        claude_rules_apply(evaluation, text, &script);
    return wrap(evaluation, tool, text, error);
}

bool evaluate_shell(struct evaluation *evaluation, const struct agent_tool *tool,
                    const char *subject, struct error *error)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    shell_script_read(&script, subject);
    const char *inner = script_within(evaluation, &script, subject);
    return evaluate_script(evaluation, tool, inner ? inner : subject, error);
}
