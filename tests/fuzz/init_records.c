/* Any record from the sandbox's init is refused, or holds no more than was sent and can be
 * reported and asked about. */
#include "tests/fuzz/reporting.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer again = {0};
    struct cursor in = cursor_over(data, size);
    struct record record;
    if (!record_decode(&record, &in))
        return 0;
    record_encode(&record, &again);
    require(again.size <= size - in.left);
    report_record(&record);
    if (record.verdict.kind == KIND_WRITE || record.verdict.kind == KIND_COMMAND)
        show_question(&record);
    return 0;
}
