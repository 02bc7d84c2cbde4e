/* Whatever the proxy's process sends, its parent reports and asks about the network alone, and each
 * question is answered or withdrawn once. The input is a series of requests: a type, a 16-bit size
 * and a body. The type USER_ANSWERS stands for the user instead. */
#include "netns/linux/child_requests.h"

#include "tests/fuzz/reporting.h"

#define USER_ANSWERS 255
#define MOST_OPEN 4

struct open_question {
    sink_answer *answer; /* NULL if the place is free */
    void *argument;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void on_record(void *context, const struct record *record)
{
    (void)context;
    require(record->verdict.kind == KIND_URL && record->layer != LAYER_FS &&
            record->layer != LAYER_EXEC && record->verdict.grant != GRANT_WRITE);
    report_record(record);
}

static void *on_ask(void *context, const struct record *record, sink_answer *answer, void *argument)
{
    struct open_question *open = context;
    require(record->verdict.kind == KIND_URL);
    show_question(record);
    for (size_t i = 0; i < MOST_OPEN; i++) {
        if (!open[i].answer) {
            open[i] = (struct open_question){answer, argument};
            return &open[i];
        }
    }
    return NULL;
}

static void on_withdraw(void *context, void *handle)
{
    struct open_question *question = handle;
    (void)context;
    require(question->answer != NULL);
    question->answer = NULL;
}

static void on_suggest(void *context, const struct record *record, struct buffer *out)
{
    (void)context;
    suggest_for_denial(empty_ruleset(), record, out);
}

static void on_ready(void *argument, uint16_t http_port, uint16_t socks_port)
{
    (void)argument, (void)http_port, (void)socks_port;
}

static void on_failed(void *argument, const struct error *error)
{
    (void)argument;
    require(strlen(error->text) < sizeof error->text);
}

static void on_flushed(void *argument, bool delivered)
{
    (void)argument, (void)delivered;
}

static void on_answer(void *argument, uint64_t question, bool allowed)
{
    (void)argument, (void)question;
    require(allowed);
}

static void on_certified(void *argument, const char *certificate)
{
    (void)argument;
    require(certificate != NULL);
}

static void answer_all(struct open_question *open)
{
    for (size_t i = 0; i < MOST_OPEN; i++) {
        const struct open_question question = open[i];
        open[i].answer = NULL;
        if (question.answer)
            question.answer(question.argument, true);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct open_question open[MOST_OPEN] = {0};
    const struct sink sink = {.record = on_record,
                              .ask = on_ask,
                              .withdraw = on_withdraw,
                              .suggest = on_suggest,
                              .context = open,
                              .wants_allowed = true};
    struct child_requests requests = {&sink,      0,         on_ready,    on_failed,
                                      on_flushed, on_answer, on_certified};
    for (struct cursor in = cursor_over(data, size); in.left && !in.failed;) {
        AUTO_BUFFER struct buffer reply = {0};
        uint8_t type = cursor_u8(&in);
        struct cursor body = cursor_slice(&in, cursor_u16(&in));
        if (type == USER_ANSWERS)
            answer_all(open);
        else if (!child_requests_handle(&requests, type, body, &reply))
            break;
        /* The child waits for these replies, and would take any other for the next one. */
        require((reply.size != 0) ==
                (type == REQUEST_ASK || type == REQUEST_SUGGEST || type == REQUEST_NAME));
    }
    child_requests_withdraw_all(&requests);
    for (size_t i = 0; i < MOST_OPEN; i++)
        require(!open[i].answer);
    return 0;
}
