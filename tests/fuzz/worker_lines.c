/* Whatever a worker of the service sends, the master passes on only whole lines with no control
 * character, and counts the records right. How the bytes are split into reads makes no difference.
 * What a sound worker makes of any text is accepted. */
#include "base/text.h"
#include "policy/audit/record_text.h"
#include "proxy/service/log.h"
#include "proxy/service/worker_pool.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct outcome {
    struct buffer lines;
    uint64_t records, messages;
    enum worker_state state;
    bool accepted;
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

static uint64_t count_lines(const char *lines, size_t size, bool are_records)
{
    uint64_t count = 0;
    require(size && lines[size - 1] == '\n');
    for (size_t i = 0; i < size; i++) {
        require(lines[i] == '\n' || ((uint8_t)lines[i] >= ' ' && lines[i] != 0x7f));
        if (!i || lines[i - 1] == '\n')
            require((lines[i] == '{') == are_records);
        count += lines[i] == '\n';
    }
    return count;
}

static void on_records(void *context, const char *lines, size_t size, uint64_t count)
{
    struct outcome *outcome = context;
    require(count_lines(lines, size, true) == count);
    buffer_add(&outcome->lines, lines, size);
    outcome->records += count;
}

static void on_message(void *context, const char *line, size_t size)
{
    struct outcome *outcome = context;
    require(count_lines(line, size, false) == 1);
    buffer_add(&outcome->lines, line, size);
    outcome->messages++;
}

static struct outcome feed(enum worker_state state, const char *bytes, size_t size, size_t step)
{
    struct outcome outcome = {.accepted = true};
    struct worker_pool pool = {
        .context = &outcome, .on_records = on_records, .on_message = on_message};
    struct worker worker = {.pool = &pool, .state = state};
    for (size_t at = 0; outcome.accepted && at < size; at += step)
        outcome.accepted =
            worker_take_input(&worker, bytes + at, size - at < step ? size - at : step);
    require(worker.records == outcome.records);
    require(worker.state == state ||
            (state == WORKER_STATE_STARTING && worker.state == WORKER_STATE_SERVING) ||
            (state == WORKER_STATE_STOPPING && worker.state == WORKER_STATE_RETIRED));
    outcome.state = worker.state;
    buffer_free(&worker.input);
    return outcome;
}

static void try_any_bytes(enum worker_state state, const char *bytes, size_t size, size_t step)
{
    struct outcome whole = feed(state, bytes, size, size), split = feed(state, bytes, size, step);
    require(whole.accepted == split.accepted && whole.state == split.state &&
            text_equal(buffer_text(&whole.lines), buffer_text(&split.lines)));
    buffer_free(&whole.lines);
    buffer_free(&split.lines);
}

/* Otherwise a client could have a worker killed. */
static void try_sound_worker(const char *bytes, size_t size)
{
    AUTO_BUFFER struct buffer sent = {0};
    struct error error;
    error_set(&error, "%.*s", (int)size, bytes);
    const char *text = error.text;
    const struct service_options options = {.program = text, .debug = true};
    const struct record record = {.verdict = {.outcome = VERDICT_DENY, .pattern = text},
                                  .layer = LAYER_HTTP,
                                  .action = text,
                                  .subject = text,
                                  .host = text,
                                  .client = text};
    log_format_message(&options, text, &sent);
    require(log_format_record(&options, &record, &sent));
    record_add_audit_line(&record, &(struct audit_stamp){.session = "0"}, NULL, &sent);
    log_format_failure(&error, &sent);
    struct outcome outcome = feed(WORKER_STATE_SERVING, sent.data, sent.size, sent.size);
    require(outcome.accepted && outcome.records == 1 && outcome.messages == 3);
    buffer_free(&outcome.lines);
}

/* The first byte chooses the worker's state and the size of a read. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    try_any_bytes(data[0] % 4, (const char *)data + 1, size - 1, data[0] / 4U + 1);
    try_sound_worker((const char *)data + 1, size - 1);
    return 0;
}
