#include "cli/agents/evaluate.h"

#include "base/text.h"
#include "cli/agents/evaluation.h"
#include "policy/audit/audit_writer.h"
#include "policy/host_view.h"
#include "policy/suggest.h"
#include "policy/trust/trust_gate.h"
#include <fnmatch.h>
#include <strings.h>
#include <sys/stat.h>

static bool evaluate_file(struct evaluation *evaluation, const struct agent_tool *tool,
                          const char *subject, struct error *error)
{
    char path[PATH_MAX];
    struct stat status;
    if (tool_call_text(evaluation->call, tool->extra) && subject[0] != '/' &&
        evaluation_absolute_path(evaluation, subject, path, error) && stat(path, &status) != 0)
        return fail(error, "there is no %s; give the file's absolute path", path);
    return evaluate_path(evaluation, tool->use == USE_WRITE ? KIND_WRITE : KIND_READ, subject,
                         error);
}

static bool evaluate_fetch(struct evaluation *evaluation, const struct agent_tool *tool,
                           const char *subject, struct error *error)
{
    (void)tool;
    return evaluate_query(evaluation, KIND_URL, subject, NULL, error);
}

static evaluate_use *const uses[] = {
    [USE_SHELL] = evaluate_shell, [USE_READ] = evaluate_file,     [USE_WRITE] = evaluate_file,
    [USE_PATCH] = evaluate_patch, [USE_SEARCH] = evaluate_search, [USE_LIST] = evaluate_list,
    [USE_FETCH] = evaluate_fetch, [USE_GLOB] = evaluate_glob,     [USE_PROMPT] = evaluate_prompt,
};

/* Any subject but a command may also be a list, and what to fetch an object with a url. */
static bool evaluate_value(struct evaluation *evaluation, const struct agent_tool *tool,
                           const struct jsonc_node *node, size_t *count, struct error *error)
{
    if (node->type == JSONC_NULL || text_equal(node->text, ""))
        return true;
    if (tool->use == USE_FETCH && jsonc_member(node, "url"))
        return evaluate_value(evaluation, tool, jsonc_member(node, "url"), count, error);
    if (tool->use != USE_SHELL && node->type == JSONC_ARRAY) {
        for (const struct jsonc_node *item = node->first; item; item = item->next)
            if (!evaluate_value(evaluation, tool, item, count, error))
                return false;
        return true;
    }
    if (node->type != JSONC_STRING)
        return fail(error, "the call's %s is %s, not a string", tool->subject,
                    jsonc_type_name(node->type));
    ++*count;
    return uses[tool->use](evaluation, tool, node->text, error);
}

static bool evaluate_rows(struct evaluation *evaluation, const struct agent_tool *first,
                          struct error *error)
{
    const struct tool_call *call = evaluation->call;
    size_t count = 0;
    for (const struct agent_tool *tool = first; tool; tool = tool_call_row(call, tool + 1))
        for (const struct jsonc_node *node = call->input->first; node; node = node->next)
            if (agent_names_hold(tool->subject, node->key) &&
                !evaluate_value(evaluation, tool, node, &count, error))
                return false;
    if (count || first->optional)
        return true;
    if (first->use == USE_SEARCH || first->use == USE_LIST)
        return uses[first->use](evaluation, first, ".", error);
    return fail(error, "the call of %s has no %s", call->tool, first->subject);
}

/* Tools that picket doesn't know. What such a tool does with a path is unknown too, so the path
 * must be both readable and writable. Its command can't be wrapped, since it may not be a shell's.
 */

#define COMMAND_KEYS "command|cmd|command_line|commandLine"
#define PATH_KEYS "path|paths|file_path|file_paths|filePath|filePaths|dir_path|notebook_path"

static const struct agent_tool unknown_paths[] = {
    {"", USE_READ, PATH_KEYS},
    {"", USE_WRITE, PATH_KEYS},
};

/* An MCP server's paths and commands are often another machine's. */
static bool is_worth_judging(const struct tool_call *call, const struct strvec *passed)
{
    if (!strncasecmp(call->tool, "mcp_", 4) || !strncasecmp(call->tool, "mcp:", 4))
        return false;
    for (size_t i = 0; i < passed->count; i++)
        if (fnmatch(passed->items[i], call->tool, 0) == 0)
            return false;
    for (const struct jsonc_node *node = call->input ? call->input->first : NULL; node;
         node = node->next)
        if (node->key && agent_names_hold(COMMAND_KEYS "|" PATH_KEYS, node->key))
            return true;
    return false;
}

static bool evaluate_unknown(struct evaluation *evaluation, struct error *error)
{
    const struct tool_call *call = evaluation->call;
    struct decision *decision = evaluation->decision;
    size_t count = 0;
    for (const struct jsonc_node *node = call->input->first; node; node = node->next) {
        if (agent_names_hold(COMMAND_KEYS, node->key) && node->type != JSONC_NULL &&
            !host_view_in_sandbox(&call->context))
            decision_raise(decision, DECISION_DENY,
                           "picket denied: the call has a command that "
                           "would run in no sandbox. Use the shell tool.");
        for (size_t i = 0; i < COUNT_OF(unknown_paths); i++)
            if (agent_names_hold(PATH_KEYS, node->key) &&
                !evaluate_value(evaluation, &unknown_paths[i], node, &count, error))
                decision_raise(decision, DECISION_DENY, "picket denied: %s", error->text);
    }
    if (decision->kind != DECISION_DENY)
        return true;
    buffer_printf(&decision->reason,
                  "\npicket doesn't know the tool %s. To let it pass unjudged, the user can "
                  "install the hook again with --pass-tool ",
                  call->tool);
    text_add_shell(&decision->reason, call->tool);
    return true;
}

static bool evaluate_with_ruleset(struct evaluation *evaluation, const struct agent_tool *first,
                                  struct error *error)
{
    bool inside = host_view_in_sandbox(&evaluation->call->context);
    /* Inside a sandbox whose policy the hook can't see, the empty policy would deny all work. */
    if (inside && !suggest_source(evaluation->ruleset) && (!first || first->use != USE_SHELL))
        return true;
    if (!host_view_take(evaluation->ruleset, error))
        return false;
    return first ? evaluate_rows(evaluation, first, error) : evaluate_unknown(evaluation, error);
}

bool evaluate_call(const struct tool_call *call, const struct hook_options *options,
                   struct decision *decision, struct error *error)
{
    const struct agent_tool *first = tool_call_row(call, call->agent->tools);
    struct policy_choice choice = options->policy;
    struct evaluation evaluation = {
        call, choice, options->wrap && !host_view_in_sandbox(&call->context), .decision = decision};
    struct error unlogged;
    if (first ? first->use == USE_NONE : !is_worth_judging(call, &options->passed_tools))
        return true;
    evaluation.ruleset = trust_gate_load(
        &(struct trust_gate){cli_sink(true), .trusted_only = true},
        &(struct policy_request){choice.settings, choice.template_name, .strict = true},
        &call->context, error);
    if (!evaluation.ruleset)
        return false;
    audit_writer_init(&evaluation.audit_writer, evaluation.ruleset);
    bool evaluated = evaluate_with_ruleset(&evaluation, first, error);
    if (!audit_writer_close(&evaluation.audit_writer, &unlogged))
        cli_warn("%s", unlogged.text);
    ruleset_free(evaluation.ruleset);
    return evaluated &&
           ((!decision->reason.failed && !decision->input.failed) || fail_memory(error));
}
