/* A request to the judge is refused, or holds no more than was sent. Whatever the judge answers is
 * refused, or is a denial of a command that can be reported and asked about. */
#include "launcher/init/exec/judge_protocol.h"
#include "tests/fuzz/reporting.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_request(struct cursor in)
{
    AUTO_BUFFER struct buffer again = {0};
    struct arena arena = {0};
    struct command_context context = {0};
    struct command_exec exec = {0};
    const size_t size = in.left;
    if (judge_request_decode(&context, &exec, &arena, &in)) {
        judge_request_encode(&context, &exec, &again);
        require(again.size <= size - in.left);
    }
    arena_free(&arena);
}

static void try_denial(struct cursor in)
{
    struct judge_denial denial;
    const struct verdict *verdict = &denial.record.verdict;
    if (!judge_denial_decode(&denial, &in))
        return;
    require(verdict->outcome == VERDICT_DENY && verdict->kind == KIND_COMMAND);
    require(verdict->grant == GRANT_NONE || verdict->grant == GRANT_COMMAND);
    report_record(&denial.record);
    show_question(&denial.record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_request(cursor_over(data, size));
    try_denial(cursor_over(data, size));
    return 0;
}
