#include "cli/agents/evaluate.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/trust_gate.h"
#include "policy/host_view.h"
#include "policy/query.h"
#include "policy/suggest.h"
#include <string.h>

void decision_free(struct decision *decision)
{
    buffer_free(&decision->reason);
    buffer_free(&decision->input);
}

void evaluate_rule(struct evaluation *evaluation, enum decision_kind kind, const char *format, ...)
{
    if (kind <= evaluation->decision->kind)
        return;
    evaluation->decision->kind = kind;
    buffer_truncate(&evaluation->decision->reason, 0);
    va_list list;
    va_start(list, format);
    buffer_vprintf(&evaluation->decision->reason, format, list);
    va_end(list);
}

/* A sandbox can't write the log, and the run around it keeps its own. */
static void audit(struct evaluation *evaluation, const struct query_result *result)
{
    static const enum record_layer layers[] = {[KIND_URL] = LAYER_HTTP,
                                               [KIND_READ] = LAYER_FS,
                                               [KIND_WRITE] = LAYER_FS,
                                               [KIND_COMMAND] = LAYER_EXEC};
    enum record_layer layer = layers[result->verdict.kind];
    struct record record = {.layer = layer,
                            .verdict = result->verdict,
                            .subject = result->subject,
                            .value = layer == LAYER_FS ? NULL : result->value,
                            .action = evaluation->call->tool};
    struct error error;
    if (!host_view_in_sandbox(&evaluation->call->context) &&
        !audit_writer_record(&evaluation->audit_writer, &record, &error))
        cli_warn("%s", error.text);
}

bool evaluate_ask(struct evaluation *evaluation, enum verdict_kind kind, const char *subject,
                  const char *cwd, struct error *error)
{
    AUTO_QUERY_RESULT struct query_result result = {0};
    AUTO_BUFFER struct buffer text = {0};
    if (evaluation->decision->kind == DECISION_DENY)
        return true;
    bool final = !evaluation->wrap && !host_view_in_sandbox(&evaluation->call->context);
    struct query query = {kind, subject, cwd, final, .unsandboxed = true};
    if (!query_run(evaluation->ruleset, &query, &result, error))
        return false;
    audit(evaluation, &result);
    if (verdict_allows(&result.verdict))
        return true;
    query_result_describe(evaluation->ruleset, &result, &text);
    if (result.verdict.outcome == VERDICT_ASK && evaluation->call->agent->replies.ask)
        evaluate_rule(evaluation, DECISION_ASK, "picket's policy doesn't list %s", result.subject);
    else
        evaluate_rule(evaluation, DECISION_DENY,
                      "picket %s\nOnly the user can change the policy. Don't work around it.",
                      buffer_text(&text));
    return true;
}

bool evaluate_locate(const struct evaluation *evaluation, const char *path, char out[PATH_MAX],
                     struct error *error)
{
    if (text_equal(path, "~") || text_starts(path, "~/"))
        return context_expand(&evaluation->ruleset->context, path, out, error);
    if (path[0] == '~')
        return fail(error, "\"%s\" may mean a user's home folder; give an absolute path", path);
    return path_join(out, evaluation->call->cwd, path) ||
           fail(error, "the path is longer than %d bytes", PATH_MAX - 1);
}

/* Some agents fold `link/..` as text and some leave it to the kernel, so both readings count. */
bool evaluate_path(struct evaluation *evaluation, enum verdict_kind kind, const char *path,
                   struct error *error)
{
    char full[PATH_MAX];
    if (!evaluate_locate(evaluation, path, full, error) ||
        !evaluate_ask(evaluation, kind, full, NULL, error))
        return false;
    if (!strstr(full, "/.."))
        return true;
    path_clean(full);
    return evaluate_ask(evaluation, kind, full, NULL, error);
}

static bool evaluate_file(struct evaluation *evaluation, const struct agent_tool *tool,
                          const char *subject, struct error *error)
{
    return evaluate_path(evaluation, tool->use == USE_WRITE ? KIND_WRITE : KIND_READ, subject,
                         error);
}

static bool evaluate_fetch(struct evaluation *evaluation, const struct agent_tool *tool,
                           const char *subject, struct error *error)
{
    (void)tool;
    return evaluate_ask(evaluation, KIND_URL, subject, NULL, error);
}

static evaluate_use *const uses[] = {
    [USE_SHELL] = evaluate_shell, [USE_READ] = evaluate_file,     [USE_WRITE] = evaluate_file,
    [USE_PATCH] = evaluate_patch, [USE_SEARCH] = evaluate_search, [USE_LIST] = evaluate_list,
    [USE_FETCH] = evaluate_fetch,
};

/* What to fetch may also be a list, or an object with a url. */
static bool evaluate_value(struct evaluation *evaluation, const struct agent_tool *tool,
                           const struct jsonc_node *node, size_t *count, struct error *error)
{
    if (node->type == JSONC_NULL || text_equal(node->text, ""))
        return true;
    if (tool->use == USE_FETCH && jsonc_member(node, "url"))
        return evaluate_value(evaluation, tool, jsonc_member(node, "url"), count, error);
    if (tool->use == USE_FETCH && node->type == JSONC_ARRAY) {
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
    if (count)
        return true;
    if (first->use == USE_SEARCH || first->use == USE_LIST)
        return uses[first->use](evaluation, first, ".", error);
    return fail(error, "the call of %s has no %s", call->tool, first->subject);
}

static bool evaluate_with_ruleset(struct evaluation *evaluation, const struct agent_tool *first,
                                  struct error *error)
{
    bool inside = host_view_in_sandbox(&evaluation->call->context);
    /* The sandbox has a policy that the hook can't see, and the empty one would deny its work. */
    if (inside && !suggest_source(evaluation->ruleset) && first->use != USE_SHELL)
        return true;
    if (!trust_gate(evaluation->ruleset, TRUST_QUIET, error))
        return false;
    if (!host_view_take(evaluation->ruleset, error))
        return false;
    return evaluate_rows(evaluation, first, error);
}

bool evaluate_call(const struct tool_call *call, struct policy_choice choice, bool wrap,
                   struct decision *decision, struct error *error)
{
    const struct agent_tool *first = tool_call_row(call, call->agent->tools);
    struct evaluation evaluation = {call, choice, wrap && !host_view_in_sandbox(&call->context),
                                    .decision = decision};
    struct error unlogged;
    if (!first)
        return true;
    evaluation.ruleset = ruleset_load(
        &(struct policy_request){choice.settings, choice.template_name}, &call->context, error);
    if (!evaluation.ruleset)
        return false;
    audit_writer_init(&evaluation.audit_writer, evaluation.ruleset);
    bool judged = evaluate_with_ruleset(&evaluation, first, error);
    if (!audit_writer_close(&evaluation.audit_writer, &unlogged))
        cli_warn("%s", unlogged.text);
    ruleset_free(evaluation.ruleset);
    return judged && ((!decision->reason.failed && !decision->input.failed) || fail_memory(error));
}
