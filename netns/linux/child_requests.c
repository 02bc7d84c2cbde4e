#include "netns/linux/child_requests.h"

#include "netns/socket_owner.h"

struct child_question {
    struct table_key key;
    struct child_requests *requests;
    uint64_t number;
    void *handle;
};

static bool is_network_grant(enum verdict_grant grant)
{
    return grant == GRANT_NONE || grant == GRANT_DOMAIN || grant == GRANT_LOCAL ||
           grant == GRANT_REQUEST || grant == GRANT_PACKAGE || grant == GRANT_GIT;
}

static bool is_network_record(const struct record *record)
{
    const struct verdict *verdict = &record->verdict;
    if (record->layer > LAYER_DNS || verdict->kind != KIND_URL || record->client || record->peer ||
        !is_network_grant(verdict->grant))
        return false;
    if (record->notice)
        return record->notice == NOTICE_UNEXPOSED || record->notice == NOTICE_CUT ||
               record->notice == NOTICE_UNREACHABLE || record->notice == NOTICE_PACKAGE ||
               record->notice == NOTICE_EXPOSED || record->notice == NOTICE_WITHDRAWN;
    return record->host && record->action;
}

static bool read_record(struct record *record, struct cursor *in)
{
    return record_decode(record, in) && is_network_record(record);
}

static bool handle_ready(struct child_requests *requests, struct cursor *in, struct buffer *reply)
{
    (void)reply;
    uint16_t http_port = cursor_u16(in);
    uint16_t socks_port = cursor_u16(in);
    if (!in->failed)
        requests->ready(requests->argument, http_port, socks_port);
    return !in->failed;
}

static bool handle_failed(struct child_requests *requests, struct cursor *in, struct buffer *reply)
{
    (void)reply;
    struct error error;
    const char *text = cursor_string(in);
    if (!text)
        return false;
    error_set(&error, "%s", text);
    requests->failed(requests->argument, &error);
    return true;
}

static bool handle_record(struct child_requests *requests, struct cursor *in, struct buffer *reply)
{
    (void)reply;
    struct record record;
    if (!read_record(&record, in))
        return false;
    sink_record(requests->sink, &record);
    return true;
}

static bool handle_note(struct child_requests *requests, struct cursor *in, struct buffer *reply)
{
    (void)reply;
    uint8_t level = cursor_u8(in);
    const char *text = cursor_string(in);
    if (!text || level > NOTE_WARNING)
        return false;
    if (level == NOTE_WARNING)
        sink_warn(requests->sink, "%s", text);
    else
        sink_debug(requests->sink, "%s", text);
    return true;
}

static struct child_question *find_question(const struct child_requests *requests, uint64_t number)
{
    return table_find(&requests->questions, &number, sizeof number);
}

static void forget_question(struct child_question *question)
{
    table_remove(&question->requests->questions, &question->key);
    free(question);
}

static void on_answer(void *argument, bool allowed)
{
    const struct child_question question = *(struct child_question *)argument;
    forget_question(argument);
    question.requests->answer(question.requests->argument, question.number, allowed);
}

static bool ask_user(struct child_requests *requests, uint64_t number, const struct record *record)
{
    const struct sink *sink = requests->sink;
    if (!sink->ask || requests->questions.count == CHILD_MAX_QUESTIONS)
        return false;
    struct child_question *question = malloc(sizeof *question);
    if (!question)
        return false;
    *question = (struct child_question){{&question->number, sizeof number}, requests, number};
    if (!table_add(&requests->questions, &question->key)) {
        free(question);
        return false;
    }
    question->handle = sink->ask(sink->context, record, on_answer, question);
    if (question->handle)
        return true;
    forget_question(question);
    return false;
}

static bool handle_ask(struct child_requests *requests, struct cursor *in, struct buffer *reply)
{
    struct record record;
    uint64_t number = cursor_u64(in);
    if (!read_record(&record, in) || record.notice || record.verdict.outcome != VERDICT_ASK ||
        find_question(requests, number))
        return false;
    buffer_add_u8(reply, ask_user(requests, number, &record));
    return true;
}

/* The question may have been answered meanwhile. */
static bool handle_withdraw(struct child_requests *requests, struct cursor *in,
                            struct buffer *reply)
{
    (void)reply;
    struct child_question *question = find_question(requests, cursor_u64(in));
    if (question) {
        requests->sink->withdraw(requests->sink->context, question->handle);
        forget_question(question);
    }
    return !in->failed;
}

static bool handle_suggest(struct child_requests *requests, struct cursor *in, struct buffer *reply)
{
    AUTO_BUFFER struct buffer text = {0};
    struct record record;
    if (!read_record(&record, in) || record.notice)
        return false;
    sink_suggest(requests->sink, &record, &text);
    buffer_add_string(reply, buffer_text(&text));
    return true;
}

static bool handle_name(struct child_requests *requests, struct cursor *in, struct buffer *reply)
{
    char name[PROGRAM_NAME_SIZE];
    uint32_t inode = cursor_u32(in);
    bool found = inode && requests->root > 0 && socket_owner_name(requests->root, inode, name);
    buffer_add_string(reply, found ? name : "");
    return !in->failed;
}

static bool handle_heartbeat(struct child_requests *requests, struct cursor *in,
                             struct buffer *reply)
{
    (void)requests, (void)in, (void)reply;
    return true;
}

static bool handle_flushed(struct child_requests *requests, struct cursor *in, struct buffer *reply)
{
    (void)reply;
    requests->flushed(requests->argument, cursor_u8(in));
    return !in->failed;
}

static bool handle_certificate(struct child_requests *requests, struct cursor *in,
                               struct buffer *reply)
{
    (void)reply;
    const char *certificate = cursor_string(in);
    if (certificate)
        requests->certified(requests->argument, certificate);
    return certificate != NULL;
}

static bool (*const handlers[REQUEST_COUNT])(struct child_requests *, struct cursor *,
                                             struct buffer *) = {
    [REQUEST_READY] = handle_ready,
    [REQUEST_FAILED] = handle_failed,
    [REQUEST_RECORD] = handle_record,
    [REQUEST_NOTE] = handle_note,
    [REQUEST_ASK] = handle_ask,
    [REQUEST_WITHDRAW] = handle_withdraw,
    [REQUEST_SUGGEST] = handle_suggest,
    [REQUEST_NAME] = handle_name,
    [REQUEST_HEARTBEAT] = handle_heartbeat,
    [REQUEST_FLUSHED] = handle_flushed,
    [REQUEST_CERTIFICATE] = handle_certificate,
};

bool child_requests_handle(struct child_requests *requests, uint8_t type, struct cursor body,
                           struct buffer *reply)
{
    return type < REQUEST_COUNT && handlers[type](requests, &body, reply);
}

void child_requests_withdraw_all(struct child_requests *requests)
{
    for (size_t i = 0; i < requests->questions.capacity; i++) {
        struct child_question *question = (struct child_question *)requests->questions.items[i];
        if (question)
            requests->sink->withdraw(requests->sink->context, question->handle);
        free(question);
    }
    table_free(&requests->questions);
    requests->questions = (struct table){0};
}
