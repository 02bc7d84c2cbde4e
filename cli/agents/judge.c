#include "cli/agents/judge.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/trust_gate.h"
#include "policy/host_view.h"
#include "policy/query.h"
#include "policy/suggest.h"
#include <string.h>

void ruling_free(struct ruling *ruling)
{
    buffer_free(&ruling->reason);
    buffer_free(&ruling->input);
}

void judge_rule(struct judge *judge, enum ruling_kind kind, const char *format, ...)
{
    if (kind <= judge->ruling->kind)
        return;
    judge->ruling->kind = kind;
    buffer_truncate(&judge->ruling->reason, 0);
    va_list list;
    va_start(list, format);
    buffer_vprintf(&judge->ruling->reason, format, list);
    va_end(list);
}

/* A sandbox can't write the log, and the run around it keeps its own. */
static void audit(struct judge *judge, const struct query_result *result)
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
                            .action = judge->call->tool};
    struct error error;
    if (!host_view_in_sandbox(&judge->call->context) &&
        !auditor_record(&judge->auditor, &record, &error))
        cli_warn("%s", error.text);
}

bool judge_ask(struct judge *judge, enum verdict_kind kind, const char *subject, const char *cwd,
               struct error *error)
{
    AUTO_QUERY_RESULT struct query_result result = {0};
    AUTO_BUFFER struct buffer text = {0};
    if (judge->ruling->kind == RULING_DENY)
        return true;
    bool final = !judge->wrap && !host_view_in_sandbox(&judge->call->context);
    struct query query = {kind, subject, cwd, final, .unsandboxed = true};
    if (!query_run(judge->ruleset, &query, &result, error))
        return false;
    audit(judge, &result);
    if (verdict_allows(&result.verdict))
        return true;
    query_result_describe(judge->ruleset, &result, &text);
    if (result.verdict.outcome == VERDICT_ASK && judge->call->agent->replies.ask)
        judge_rule(judge, RULING_ASK, "picket's policy doesn't list %s", result.subject);
    else
        judge_rule(judge, RULING_DENY,
                   "picket %s\nOnly the user can change the policy. Don't work around it.",
                   buffer_text(&text));
    return true;
}

bool judge_locate(const struct judge *judge, const char *path, char out[PATH_MAX],
                  struct error *error)
{
    if (text_equal(path, "~") || text_starts(path, "~/"))
        return context_expand(&judge->ruleset->context, path, out, error);
    if (path[0] == '~')
        return fail(error, "\"%s\" may mean a user's home folder; give an absolute path", path);
    return path_join(out, judge->call->cwd, path) ||
           fail(error, "the path is longer than %d bytes", PATH_MAX - 1);
}

/* Some agents fold `link/..` as text and some leave it to the kernel, so both readings count. */
bool judge_path(struct judge *judge, enum verdict_kind kind, const char *path, struct error *error)
{
    char full[PATH_MAX];
    if (!judge_locate(judge, path, full, error) || !judge_ask(judge, kind, full, NULL, error))
        return false;
    if (!strstr(full, "/.."))
        return true;
    path_clean(full);
    return judge_ask(judge, kind, full, NULL, error);
}

static bool judge_file(struct judge *judge, const struct tool *tool, const char *subject,
                       struct error *error)
{
    return judge_path(judge, tool->use == USE_WRITE ? KIND_WRITE : KIND_READ, subject, error);
}

static bool judge_fetch(struct judge *judge, const struct tool *tool, const char *subject,
                        struct error *error)
{
    (void)tool;
    return judge_ask(judge, KIND_URL, subject, NULL, error);
}

static judge_use *const uses[] = {
    [USE_SHELL] = judge_shell, [USE_READ] = judge_file,     [USE_WRITE] = judge_file,
    [USE_PATCH] = judge_patch, [USE_SEARCH] = judge_search, [USE_LIST] = judge_list,
    [USE_FETCH] = judge_fetch,
};

/* What to fetch may also be a list, or an object with a url. */
static bool judge_value(struct judge *judge, const struct tool *tool, const struct jsonc_node *node,
                        size_t *count, struct error *error)
{
    if (node->type == JSONC_NULL || text_equal(node->text, ""))
        return true;
    if (tool->use == USE_FETCH && jsonc_member(node, "url"))
        return judge_value(judge, tool, jsonc_member(node, "url"), count, error);
    if (tool->use == USE_FETCH && node->type == JSONC_ARRAY) {
        for (const struct jsonc_node *item = node->first; item; item = item->next)
            if (!judge_value(judge, tool, item, count, error))
                return false;
        return true;
    }
    if (node->type != JSONC_STRING)
        return fail(error, "the call's %s is %s, not a string", tool->subject,
                    jsonc_type_name(node->type));
    ++*count;
    return uses[tool->use](judge, tool, node->text, error);
}

static bool judge_rows(struct judge *judge, const struct tool *first, struct error *error)
{
    const struct tool_call *call = judge->call;
    size_t count = 0;
    for (const struct tool *tool = first; tool; tool = tool_call_row(call, tool + 1))
        for (const struct jsonc_node *node = call->input->first; node; node = node->next)
            if (agent_names_hold(tool->subject, node->key) &&
                !judge_value(judge, tool, node, &count, error))
                return false;
    if (count)
        return true;
    if (first->use == USE_SEARCH || first->use == USE_LIST)
        return uses[first->use](judge, first, ".", error);
    return fail(error, "the call of %s has no %s", call->tool, first->subject);
}

static bool judge_with_ruleset(struct judge *judge, const struct tool *first, struct error *error)
{
    bool inside = host_view_in_sandbox(&judge->call->context);
    /* The sandbox has a policy that the hook can't see, and the empty one would deny its work. */
    if (inside && !suggest_source(judge->ruleset) && first->use != USE_SHELL)
        return true;
    if (!trust_gate(judge->ruleset, TRUST_QUIET, error))
        return false;
    if (!host_view_take(judge->ruleset, error))
        return false;
    return judge_rows(judge, first, error);
}

bool judge_call(const struct tool_call *call, struct policy_choice choice, bool wrap,
                struct ruling *ruling, struct error *error)
{
    const struct tool *first = tool_call_row(call, call->agent->tools);
    struct judge judge = {call, choice, wrap && !host_view_in_sandbox(&call->context),
                          .ruling = ruling};
    struct error unlogged;
    if (!first)
        return true;
    judge.ruleset = ruleset_load(&(struct policy_request){choice.settings, choice.template_name},
                                 &call->context, error);
    if (!judge.ruleset)
        return false;
    auditor_init(&judge.auditor, judge.ruleset);
    bool judged = judge_with_ruleset(&judge, first, error);
    if (!auditor_close(&judge.auditor, &unlogged))
        cli_warn("%s", unlogged.text);
    ruleset_free(judge.ruleset);
    return judged && ((!ruling->reason.failed && !ruling->input.failed) || fail_memory(error));
}
