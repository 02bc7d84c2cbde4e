#include "netns/linux/child/parent_link.h"

#include "base/fd.h"
#include "base/text.h"
#include "netns/channel.h"

/* A longer subject or note is cut to this, so that it fits in one message. */
#define TEXT_MOST (CHANNEL_MAX_BODY / 2)

struct parent_question {
    struct table_key key;
    uint64_t number;
    sink_answer *answer;
    void *argument;
};

static bool send_request(enum child_request request, const struct buffer *body)
{
    struct error error;
    return !body->failed &&
           channel_send(CHILD_CHANNEL, (uint8_t)request, body->data, body->size, NULL, 0, &error);
}

void parent_link_send(enum child_request request, const struct buffer *body)
{
    send_request(request, body);
}

static bool call_parent(const struct parent_link *link, enum child_request request,
                        const struct buffer *body, struct message *reply)
{
    struct error error;
    return send_request(request, body) &&
           channel_receive(link->replies, true, reply, &error) == CHANNEL_MESSAGE;
}

static const char *shorten(const char *text, struct buffer *room)
{
    if (strlen(text) <= TEXT_MOST)
        return text;
    buffer_add(room, text, TEXT_MOST);
    return buffer_text(room);
}

static void encode_record(const struct record *record, struct buffer *out)
{
    AUTO_BUFFER struct buffer room = {0};
    struct record fitted = *record;
    fitted.subject = shorten(record->subject, &room);
    record_encode(&fitted, out);
}

static void on_record(void *context, const struct record *record)
{
    AUTO_BUFFER struct buffer body = {0};
    (void)context;
    encode_record(record, &body);
    send_request(REQUEST_RECORD, &body);
}

static void on_note(void *context, enum note_level level, const char *text)
{
    AUTO_BUFFER struct buffer body = {0};
    AUTO_BUFFER struct buffer room = {0};
    (void)context;
    buffer_add_u8(&body, (uint8_t)level);
    buffer_add_string(&body, shorten(text, &room));
    send_request(REQUEST_NOTE, &body);
}

static void on_suggest(void *link, const struct record *record, struct buffer *out)
{
    AUTO_BUFFER struct buffer body = {0};
    struct message reply;
    encode_record(record, &body);
    const char *text =
        call_parent(link, REQUEST_SUGGEST, &body, &reply) ? cursor_string(&reply.body) : NULL;
    if (text)
        buffer_add_text(out, text);
}

static void forget_question(struct parent_link *link, struct parent_question *question)
{
    table_remove(&link->questions, &question->key);
    free(question);
}

static void *on_ask(void *context, const struct record *record, sink_answer *answer, void *argument)
{
    struct parent_link *link = context;
    AUTO_BUFFER struct buffer body = {0};
    struct message reply;
    struct parent_question *question = malloc(sizeof *question);
    if (!question)
        return NULL;
    *question = (struct parent_question){
        {&question->number, sizeof question->number}, ++link->last_question, answer, argument};
    if (!table_add(&link->questions, &question->key)) {
        free(question);
        return NULL;
    }
    buffer_add_u64(&body, question->number);
    encode_record(record, &body);
    if (call_parent(link, REQUEST_ASK, &body, &reply) && cursor_u8(&reply.body))
        return question;
    forget_question(link, question);
    return NULL;
}

static void on_withdraw(void *link, void *handle)
{
    AUTO_BUFFER struct buffer body = {0};
    struct parent_question *question = handle;
    buffer_add_u64(&body, question->number);
    send_request(REQUEST_WITHDRAW, &body);
    forget_question(link, question);
}

void parent_link_answer(struct parent_link *link, uint64_t number, bool allowed)
{
    struct parent_question *found = table_find(&link->questions, &number, sizeof number);
    if (!found)
        return;
    const struct parent_question question = *found;
    forget_question(link, found);
    question.answer(question.argument, allowed);
}

bool parent_link_name_owner(const struct parent_link *link, uint32_t inode,
                            char name[PROGRAM_NAME_SIZE])
{
    AUTO_BUFFER struct buffer body = {0};
    struct message reply;
    buffer_add_u32(&body, inode);
    const char *text =
        call_parent(link, REQUEST_NAME, &body, &reply) ? cursor_string(&reply.body) : NULL;
    return text && *text && text_copy(name, PROGRAM_NAME_SIZE, text);
}

void parent_link_open_sink(struct parent_link *link, const struct child_start *start)
{
    link->sink = start->sink;
    link->sink.record = on_record;
    link->sink.note = on_note;
    link->sink.suggest = on_suggest;
    link->sink.ask = start->can_ask ? on_ask : NULL;
    link->sink.withdraw = on_withdraw;
    link->sink.context = link;
}

void parent_link_free(struct parent_link *link)
{
    table_free(&link->questions);
    fd_close(&link->replies);
}
