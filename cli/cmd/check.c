/* `picket check`: the policy's verdict on one question, or on a stream of them. */
#include "base/json/jsonc.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/report/lines.h"
#include "cli/trust_gate.h"
#include "policy/host_view.h"
#include "policy/question.h"
#include <string.h>
#include <unistd.h>

#define KINDS "read|write|command|url"
/* JSON may spell each byte of a subject with six. */
#define LINE_MAX_BYTES (8 * QUESTION_MAX_BYTES)

enum {
    STATUS_ALLOWED,
    STATUS_DENIED,
    STATUS_ERROR
};

struct options {
    struct policy_choice policy;
    bool json, stream, unsandboxed;
};

static const struct option_spec option_table[] = {
    POLICY_OPTIONS(struct options, policy),
    {"json", 0, OPTION_FLAG, offsetof(struct options, json), .help = "Print the verdict as JSON"},
    {"stdin", 0, OPTION_FLAG, offsetof(struct options, stream),
     .help = "Answer each line of JSON on standard input with a verdict"},
    {"unsandboxed", 0, OPTION_FLAG, offsetof(struct options, unsandboxed),
     .help = "Judge for a program outside any sandbox: /tmp needs a grant"},
};

static bool parse_kind(const char *name, struct question *question, struct error *error)
{
    return verdict_kind_parse(name, &question->kind) ||
           fail(error, "the kind must be read, write, command or url");
}

static bool parse_operands(const struct invocation *invocation, struct question *question,
                           struct error *error)
{
    const struct options *options = invocation->options;
    if (options->stream)
        return !invocation->operand_count || fail(error, "--stdin takes no kind or subject");
    if (invocation->operand_count != 2)
        return fail(error, "give a kind and one subject, as in `%s check command 'git push'`",
                    invocation->program);
    question->subject = invocation->operands[1];
    return parse_kind(invocation->operands[0], question, error);
}

static int answer_one(const struct plan *plan, const struct question *question, bool json)
{
    AUTO_ANSWER struct answer answer = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    if (!question_ask(plan, question, &answer, &error)) {
        cli_fail(&error);
        return STATUS_ERROR;
    }
    if (json)
        answer_add_json(&answer, &out);
    else
        answer_describe(plan, &answer, &out);
    buffer_add_char(&out, '\n');
    if (cli_print(&out) != 0)
        return STATUS_ERROR;
    return verdict_allows(&answer.verdict) ? STATUS_ALLOWED : STATUS_DENIED;
}

static bool parse_line(const struct lines *lines, struct jsonc *document, struct question *question,
                       struct error *error)
{
    if (lines->too_long)
        return fail(error, "the line is longer than %zu bytes", lines->limit);
    if (!jsonc_parse(document, "question", buffer_text(&lines->line), lines->line.size, error))
        return false;
    const struct jsonc_node *cwd = jsonc_member(document->root, "cwd");
    question->subject = jsonc_string(jsonc_member(document->root, "subject"));
    question->cwd = jsonc_string(cwd);
    if (!question->subject || (cwd && !question->cwd && cwd->type != JSONC_NULL))
        return fail(error,
                    "a question is an object with the strings kind, subject and perhaps cwd");
    return parse_kind(jsonc_string(jsonc_member(document->root, "kind")), question, error);
}

/* A bad line gets a denial too, so that the answers stay in step with the questions. */
static bool answer_line(const struct plan *plan, struct question question,
                        const struct lines *lines, struct buffer *out)
{
    AUTO_JSONC struct jsonc document = {0};
    AUTO_ANSWER struct answer answer = {0};
    struct error error;
    bool answered = parse_line(lines, &document, &question, &error) &&
                    question_ask(plan, &question, &answer, &error);
    if (answered) {
        answer_add_json(&answer, out);
    } else {
        buffer_add_text(out, "{\"allowed\":false");
        verdict_add_member(out, "error", error.text);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, '\n');
    return answered;
}

static int answer_stream(const struct plan *plan, const struct question *model)
{
    AUTO_LINES struct lines lines = {.fd = STDIN_FILENO, .limit = LINE_MAX_BYTES};
    int status = STATUS_ALLOWED;
    while (lines_next(&lines)) {
        AUTO_BUFFER struct buffer out = {0};
        if (!lines.too_long && strspn(buffer_text(&lines.line), " \t\r") == lines.line.size)
            continue;
        if (!answer_line(plan, *model, &lines, &out))
            status = STATUS_ERROR;
        if (cli_print(&out) != 0)
            return STATUS_ERROR;
    }
    if (lines.failure)
        cli_error("can't read standard input: %s", strerror(lines.failure));
    return lines.failure ? STATUS_ERROR : status;
}

static int check(const struct invocation *invocation)
{
    const struct options *options = invocation->options;
    struct policy_request request = {options->policy.settings, options->policy.template_name};
    struct question question = {.unsandboxed = options->unsandboxed, .final = options->unsandboxed};
    struct error error;
    struct plan *plan = parse_operands(invocation, &question, &error)
                            ? cli_load_plan(&request, false, &error)
                            : NULL;
    if (!plan || !trust_gate(plan, TRUST_QUIET, &error) ||
        (options->unsandboxed && !host_view_take(plan, &error))) {
        plan_free(plan);
        cli_fail(&error);
        return STATUS_ERROR;
    }
    int status = options->stream ? answer_stream(plan, &question)
                                 : answer_one(plan, &question, options->json);
    plan_free(plan);
    return status;
}

const struct subcommand cmd_check = {
    .name = "check",
    .operands = KINDS " SUBJECT",
    .choices = KINDS,
    .hint = HINT_FILE,
    .summary = "Say whether the policy allows something, and by which rule",
    .options = option_table,
    .option_count = COUNT_OF(option_table),
    .options_size = sizeof(struct options),
    .usage_status = STATUS_ERROR,
    .run = check,
};
