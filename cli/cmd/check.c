/* `picket check`: the policy's verdict on one query, or on a stream of them. */
#include "base/json/jsonc.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/grant_flags.h"
#include "cli/live/enclosing.h"
#include "cli/report/lines.h"
#include "policy/host_view.h"
#include "policy/query.h"
#include "policy/trust/trust_gate.h"
#include <string.h>
#include <unistd.h>

#define KINDS "read|write|command|url|request|package|git|env|socket"
/* JSON may escape each byte of a subject as six bytes. */
#define LINE_MAX_BYTES (8 * QUERY_MAX_BYTES)

enum {
    STATUS_ALLOWED,
    STATUS_DENIED,
    STATUS_ERROR
};

struct check_flags {
    struct policy_choice policy;
    struct grant_flags grants;
    bool json, stream, unsandboxed, trusted_only;
};

static const struct option_spec option_table[] = {
    POLICY_OPTIONS(struct check_flags, policy),
    GRANT_OPTIONS(struct check_flags, grants),
    {"json", 0, OPTION_FLAG, offsetof(struct check_flags, json),
     .help = "Print the verdict as JSON"},
    {"stdin", 0, OPTION_FLAG, offsetof(struct check_flags, stream),
     .help = "Answer each line of JSON on standard input with a verdict"},
    {"unsandboxed", 0, OPTION_FLAG, offsetof(struct check_flags, unsandboxed),
     .help = "Check for a program outside any sandbox, where /tmp needs a grant"},
    TRUSTED_ONLY_OPTION(offsetof(struct check_flags, trusted_only)),
};

static bool parse_kind(const char *name, struct query *query, struct error *error)
{
    return verdict_kind_parse(name, &query->kind) ||
           fail(error,
                "the kind must be read, write, command, url, request, package, git, env or socket");
}

static bool parse_operands(const struct invocation *invocation, struct query *query,
                           struct error *error)
{
    const struct check_flags *options = invocation->options;
    if (options->stream)
        return !invocation->operand_count || fail(error, "--stdin takes no kind or subject");
    if (invocation->operand_count != 2)
        return fail(error, "give a kind and one subject, as in `%s check command 'git push'`",
                    invocation->program);
    query->subject = invocation->operands[1];
    return parse_kind(invocation->operands[0], query, error);
}

static int answer_one(const struct ruleset *ruleset, const struct query *query, bool json)
{
    AUTO_QUERY_RESULT struct query_result result = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    if (!query_run(ruleset, query, &result, &error)) {
        cli_fail(&error);
        return STATUS_ERROR;
    }
    if (json)
        query_result_add_json(&result, &out);
    else
        query_result_describe(ruleset, &result, &out);
    buffer_add_char(&out, '\n');
    if (cli_print(&out) != 0)
        return STATUS_ERROR;
    return verdict_allows(&result.verdict) ? STATUS_ALLOWED : STATUS_DENIED;
}

static bool parse_line(const struct lines *lines, struct jsonc *document, struct query *query,
                       struct error *error)
{
    if (lines->too_long)
        return fail(error, "the line is longer than %zu bytes", lines->limit);
    if (!jsonc_parse(document, "question", buffer_text(&lines->line), lines->line.size, error))
        return false;
    const struct jsonc_node *cwd = jsonc_member(document->root, "cwd");
    query->subject = jsonc_string(jsonc_member(document->root, "subject"));
    const char *folder = jsonc_string(cwd);
    if (folder && *folder)
        query->cwd = folder;
    if (!query->subject || (cwd && !folder && cwd->type != JSONC_NULL))
        return fail(error,
                    "a question is an object with the strings kind, subject and perhaps cwd");
    return parse_kind(jsonc_string(jsonc_member(document->root, "kind")), query, error);
}

/* A bad line gets a denial too, so that there is exactly one line of output for each query. */
static bool answer_line(const struct ruleset *ruleset, struct query query,
                        const struct lines *lines, struct buffer *out)
{
    AUTO_JSONC struct jsonc document = {0};
    AUTO_QUERY_RESULT struct query_result result = {0};
    struct error error;
    bool answered =
        parse_line(lines, &document, &query, &error) && query_run(ruleset, &query, &result, &error);
    if (answered) {
        query_result_add_json(&result, out);
    } else {
        buffer_add_text(out, "{\"allowed\":false");
        verdict_add_member(out, "error", error.text);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, '\n');
    return answered;
}

static int answer_stream(const struct ruleset *ruleset, const struct query *model)
{
    AUTO_LINES struct lines lines = {.fd = STDIN_FILENO, .limit = LINE_MAX_BYTES};
    int status = STATUS_ALLOWED;
    while (lines_next(&lines)) {
        AUTO_BUFFER struct buffer out = {0};
        if (!lines.too_long && strspn(buffer_text(&lines.line), " \t\r") == lines.line.size)
            continue;
        if (!answer_line(ruleset, *model, &lines, &out))
            status = STATUS_ERROR;
        if (cli_print(&out) != 0)
            return STATUS_ERROR;
    }
    if (lines.failure)
        cli_error("can't read standard input: %s", strerror(lines.failure));
    return lines.failure ? STATUS_ERROR : status;
}

/* Inside a sandbox the question is about that sandbox, unless a flag describes another policy. */
static struct ruleset *load_ruleset(const struct check_flags *options,
                                    const struct flagged_request *flagged, struct error *error)
{
    const struct policy_request *request = &flagged->request;
    const struct trust_gate gate = {cli_sink(false), UNTRUSTED_SILENT,
                                    .trusted_only = options->trusted_only};
    struct ruleset *ruleset = NULL;
    bool described = request->settings || request->template_name || request->grant_count ||
                     options->grants.workspace || options->trusted_only;
    if (!described && !enclosing_ruleset(&flagged->context, &ruleset, error))
        return NULL;
    if (!ruleset)
        return trust_gate_load(&gate, request, &flagged->context, error);
    if (!text_equal(ruleset->context.cwd, flagged->context.cwd))
        text_copy(ruleset->context.caller_cwd, PATH_MAX, flagged->context.cwd);
    return ruleset;
}

static int check(const struct invocation *invocation)
{
    const struct check_flags *options = invocation->options;
    AUTO_FLAGGED_REQUEST struct flagged_request flagged = {
        .request = {options->policy.settings, options->policy.template_name}};
    struct query query = {.unsandboxed = options->unsandboxed, .final = options->unsandboxed};
    struct error error;
    bool ready = parse_operands(invocation, &query, &error) &&
                 grant_flags_apply(&options->grants, &flagged, &error);
    struct ruleset *ruleset = ready ? load_ruleset(options, &flagged, &error) : NULL;
    if (!ruleset || (options->unsandboxed && !host_view_take(ruleset, &error))) {
        ruleset_free(ruleset);
        cli_fail(&error);
        return STATUS_ERROR;
    }
    query.cwd = grant_flags_folder(&ruleset->context);
    int status = options->stream ? answer_stream(ruleset, &query)
                                 : answer_one(ruleset, &query, options->json);
    ruleset_free(ruleset);
    return status;
}

const struct subcommand cmd_check = {
    .name = "check",
    .operands = KINDS " SUBJECT",
    .choices = KINDS,
    .hint = HINT_FILE,
    .summary = "Say whether the policy allows something, and by which rule",
    SUBCOMMAND_OPTIONS(option_table, struct check_flags),
    .usage_status = STATUS_ERROR,
    .run = check,
};
