#include "cli/agents/evaluation.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/audit/audit_writer.h"
#include "policy/host_view.h"
#include "policy/query.h"
#include <ctype.h>
#include <string.h>

/* A hook inside a sandbox records nothing: it can't write the log, and the enclosing run keeps its
 * own records. */
static void audit_result(struct evaluation *evaluation, const struct query_result *result)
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

bool evaluate_query(struct evaluation *evaluation, enum verdict_kind kind, const char *subject,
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
    audit_result(evaluation, &result);
    if (verdict_allows(&result.verdict))
        return true;
    query_result_describe(evaluation->ruleset, &result, &text);
    if (result.verdict.outcome == VERDICT_ASK && evaluation->call->agent->replies.ask)
        decision_raise(evaluation->decision, DECISION_ASK, "picket's policy doesn't list %s",
                       result.subject);
    else
        decision_raise(evaluation->decision, DECISION_DENY,
                       "picket %s\nOnly the user can change the policy. If you need this, ask them "
                       "to, and give them any command above. Don't work around it.",
                       buffer_text(&text));
    return true;
}

/* Whether the agent would open another file than the one that the text spells. */
static bool is_encoded(const struct agent *agent, const char *path)
{
    if (text_starts(path, "file://"))
        return true;
    for (const char *at = path; agent->decodes_paths && (at = strchr(at, '%')); at++)
        if (isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]))
            return true;
    return agent->decodes_paths && path[0] == '@';
}

bool evaluation_absolute_path(const struct evaluation *evaluation, const char *path,
                              char out[PATH_MAX], struct error *error)
{
    if (is_encoded(evaluation->call->agent, path))
        return fail(error, "\"%s\" may be decoded; give a plain absolute path", path);
    if (path[0] == '~' && !path_after_tilde(path))
        return fail(error, "\"%s\" may mean a user's home folder; give an absolute path", path);
    return context_expand_from(&evaluation->ruleset->context, evaluation->call->cwd, path, out,
                               error);
}

bool evaluate_path(struct evaluation *evaluation, enum verdict_kind kind, const char *path,
                   struct error *error)
{
    char full[PATH_MAX];
    if (!evaluation_absolute_path(evaluation, path, full, error) ||
        !evaluate_query(evaluation, kind, full, NULL, error))
        return false;
    if (!strstr(full, "/.."))
        return true;
    path_clean(full);
    return evaluate_query(evaluation, kind, full, NULL, error);
}
