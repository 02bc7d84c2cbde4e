#include "launcher/init/exec/judge_protocol.h"

#include "base/text.h"

#define MOST_PATTERN_BYTES 8192

/* The count includes the terminator, so that 0 can stand for no vector at all. */
static void add_vector(struct buffer *out, const char *const *vector)
{
    uint32_t count = 0;
    while (vector && vector[count])
        count++;
    buffer_add_u32(out, vector ? count + 1 : 0);
    for (uint32_t i = 0; i < count; i++)
        buffer_add_string(out, vector[i]);
}

static const char *const *read_vector(struct cursor *in, struct arena *arena)
{
    uint32_t count = cursor_u32(in);
    if (!count)
        return NULL;
    const char **vector = count - 1 <= in->left ? arena_alloc(arena, count, sizeof *vector) : NULL;
    in->failed |= !vector;
    for (uint32_t i = 0; vector && i < count - 1; i++) {
        vector[i] = cursor_string(in);
        in->failed |= !vector[i];
    }
    return vector;
}

void judge_request_encode(const struct command_context *context, const struct command_exec *exec,
                          struct buffer *out)
{
    buffer_add_u8(out, context->input == INPUT_TERMINAL);
    buffer_add_u8(out, context->under_ssh);
    buffer_add_u8(out, context->user_agrees);
    buffer_add_string(out, context->cwd);
    buffer_add_string(out, exec->path);
    buffer_add_string(out, exec->real_path);
    buffer_add_string(out, exec->interpreter);
    add_vector(out, exec->arguments);
    add_vector(out, exec->caller);
}

bool judge_request_decode(struct command_context *context, struct command_exec *exec,
                          struct arena *arena, struct cursor *in)
{
    context->input = cursor_u8(in) ? INPUT_TERMINAL : INPUT_OTHER;
    context->under_ssh = cursor_u8(in);
    context->user_agrees = cursor_u8(in);
    context->cwd = cursor_string(in);
    exec->path = cursor_string(in);
    exec->real_path = cursor_string(in);
    exec->interpreter = cursor_string(in);
    exec->arguments = read_vector(in, arena);
    exec->caller = read_vector(in, arena);
    return !in->failed && context->cwd && exec->path && exec->real_path && exec->arguments;
}

void judge_denial_encode(const struct command_finding *finding, struct buffer *out)
{
    AUTO_BUFFER struct buffer explanation = {0};
    struct command_finding cut = *finding;
    char pattern[MOST_PATTERN_BYTES] = {0};
    if (cut.verdict.pattern)
        cut.verdict.pattern =
            memcpy(pattern, cut.verdict.pattern, strnlen(cut.verdict.pattern, sizeof pattern - 1));
    command_explain(&cut, &explanation);
    record_encode(
        &(struct record){.verdict = cut.verdict, .subject = cut.subject, .value = cut.value}, out);
    buffer_add_string(out, buffer_text(&explanation));
}

bool judge_denial_decode(struct judge_denial *denial, struct cursor *in)
{
    struct record sent;
    if (!record_decode(&sent, in))
        return false;
    denial->record = (struct record){LAYER_EXEC, sent.verdict, sent.subject, sent.value, "exec"};
    denial->record.verdict.outcome = VERDICT_DENY;
    denial->record.verdict.kind = KIND_COMMAND;
    if (sent.verdict.grant != GRANT_COMMAND)
        denial->record.verdict.grant = GRANT_NONE;
    denial->explanation = cursor_string(in);
    return denial->explanation && sent.verdict.rule;
}
