#include "lib/objects.h"

struct picket_verdict {
    bool allowed, failed;
    const char *kind, *subject, *rule, *pattern, *source, *suggestion, *message, *json;
    struct arena arena;
};

static const char *copy_text(picket_verdict *verdict, const char *text)
{
    const char *copy = text ? arena_text(&verdict->arena, text) : NULL;
    verdict->failed |= text && !copy;
    return copy;
}

/* Copies the buffer's text into the verdict, and empties the buffer. */
static const char *copy_buffer(picket_verdict *verdict, struct buffer *text)
{
    const char *copy = copy_text(verdict, buffer_text(text));
    verdict->failed |= text->failed;
    buffer_truncate(text, 0);
    return copy;
}

picket_verdict *library_described_verdict(const struct query_result *result, const char *message)
{
    AUTO_BUFFER struct buffer text = {0};
    picket_verdict *verdict = calloc(1, sizeof *verdict);
    if (!verdict)
        return NULL;
    verdict->allowed = verdict_allows(&result->verdict);
    verdict->kind = verdict_kind_name(result->verdict.kind);
    verdict->subject = copy_text(verdict, result->subject);
    verdict->rule = copy_text(verdict, result->verdict.rule);
    verdict->pattern = copy_text(verdict, result->verdict.pattern);
    verdict->suggestion = copy_text(verdict, result->suggestion);
    if (result->verdict.pattern) {
        origin_describe(&result->verdict.origin, &text);
        verdict->source = copy_buffer(verdict, &text);
    }
    verdict->message = copy_text(verdict, message);
    query_result_add_json(result, &text);
    verdict->json = copy_buffer(verdict, &text);
    if (!verdict->failed)
        return verdict;
    picket_verdict_free(verdict);
    return NULL;
}

picket_verdict *library_verdict(const struct ruleset *ruleset, const struct query_result *result)
{
    AUTO_BUFFER struct buffer message = {0};
    query_result_describe(ruleset, result, &message);
    return message.failed ? NULL : library_described_verdict(result, buffer_text(&message));
}

static picket_verdict *check_query(const picket_policy *policy, struct query query,
                                   picket_error **error)
{
    AUTO_QUERY_RESULT struct query_result result = {0};
    struct error cause;
    if (!policy)
        return library_fail_text(error, "there is no policy to check against");
    const struct ruleset *ruleset = policy->unsandboxed ? &policy->host_view : policy->ruleset;
    query.unsandboxed = query.final = policy->unsandboxed;
    if (!query_run(ruleset, &query, &result, &cause))
        return library_fail(error, &cause);
    picket_verdict *verdict = library_verdict(ruleset, &result);
    return verdict ? verdict : library_fail_memory(error);
}

picket_verdict *picket_check_read(const picket_policy *policy, const char *path,
                                  const char *directory, picket_error **error)
{
    return check_query(policy, (struct query){KIND_READ, path, directory}, error);
}

picket_verdict *picket_check_write(const picket_policy *policy, const char *path,
                                   const char *directory, picket_error **error)
{
    return check_query(policy, (struct query){KIND_WRITE, path, directory}, error);
}

picket_verdict *picket_check_command(const picket_policy *policy, const char *shell_command,
                                     const char *directory, picket_error **error)
{
    return check_query(policy, (struct query){KIND_COMMAND, shell_command, directory}, error);
}

picket_verdict *picket_check_url(const picket_policy *policy, const char *url, picket_error **error)
{
    return check_query(policy, (struct query){KIND_URL, url}, error);
}

picket_verdict *picket_check_request(const picket_policy *policy, const char *request,
                                     picket_error **error)
{
    return check_query(policy, (struct query){KIND_REQUEST, request}, error);
}

void picket_verdict_free(picket_verdict *verdict)
{
    if (verdict)
        arena_free(&verdict->arena);
    free(verdict);
}

bool picket_verdict_allowed(const picket_verdict *verdict)
{
    return verdict && verdict->allowed;
}

#define TEXT_OF_VERDICT(member)                                                                    \
    const char *picket_verdict_##member(const picket_verdict *verdict)                             \
    {                                                                                              \
        return verdict ? verdict->member : NULL;                                                   \
    }

TEXT_OF_VERDICT(kind)
TEXT_OF_VERDICT(subject)
TEXT_OF_VERDICT(rule)
TEXT_OF_VERDICT(pattern)
TEXT_OF_VERDICT(source)
TEXT_OF_VERDICT(suggestion)
TEXT_OF_VERDICT(message)
TEXT_OF_VERDICT(json)
