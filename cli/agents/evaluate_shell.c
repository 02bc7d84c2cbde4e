/* Shell calls are checked against the command rules, then rewritten to run in the sandbox. */
#include "cli/agents/evaluation.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/agents/claude_rules.h"
#include "cli/agents/wrap.h"
#include "policy/exec/shell/shell_script.h"

#define OUR_NAMES "picket|fence"

/* The subcommands that change nothing, which an agent may call. */
static const struct {
    const char *first, *second;
} harmless[] = {
    {"check|log|doctor"},
    {"config", "show|lint|schema|plan"},
    {"hooks", "print|status"},
    {"sandbox", "list"},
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

static void deny_picket_calls(struct evaluation *evaluation, const struct shell_script *script)
{
    for (size_t i = 0; i < script->count; i++)
        if (is_picket(evaluation, script->commands[i].words[0].text) &&
            !is_harmless(&script->commands[i]))
            decision_raise(
                evaluation->decision, DECISION_DENY,
                "picket denied: an agent may not call picket or fence to choose or change "
                "the policy.\nRemedy: run the command by itself, or ask the user to make "
                "the change. `picket check` and `picket config show` are allowed.");
}

static bool wrap_command(struct evaluation *evaluation, const struct agent_tool *tool,
                         const char *text, const struct shell_script *script, struct error *error)
{
    AUTO_BUFFER struct buffer wrapped = {0};
    struct wrapping wrapping = {evaluation->call, tool, evaluation->ruleset, evaluation->choice};
    if (!evaluation->ruleset->context.program[0])
        return fail(error, "can't find picket's own program");
    wrap_add_command(&wrapping, text, script, &wrapped);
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
    if (!evaluation_absolute_path(evaluation, workdir ? workdir : ".", cwd, error) ||
        !evaluate_query(evaluation, KIND_COMMAND, text, cwd, error))
        return false;
    shell_script_read(&script, text);
    shell_script_unwrap(&script);
    if (script.traits & SHELL_TOO_LARGE)
        return fail(error, "the command is too large or too deeply nested to be read");
    deny_picket_calls(evaluation, &script);
    if (!evaluation->wrap || evaluation->decision->kind == DECISION_DENY)
        return true;
    if (evaluation->call->agent->has_claude_rules)
        claude_rules_apply(&evaluation->ruleset->context, text, &script, evaluation->decision);
    return wrap_command(evaluation, tool, text, &script, error);
}

bool evaluate_shell(struct evaluation *evaluation, const struct agent_tool *tool,
                    const char *subject, struct error *error)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    shell_script_read(&script, subject);
    struct wrapping wrapping = {evaluation->call, tool, evaluation->ruleset, evaluation->choice};
    const char *inner = script.count == 1 && is_picket(evaluation, script.commands->words[0].text)
                            ? wrap_script_within(&wrapping, script.commands, subject)
                            : NULL;
    return evaluate_script(evaluation, tool, inner ? inner : subject, error);
}
