#include "cli/ask/question.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/net/host.h"
#include "policy/sensitive.h"
#include "policy/suggest.h"
#include <string.h>

static const size_t texts[] = {
    offsetof(struct question, subject), offsetof(struct question, temporary),
    offsetof(struct question, program), offsetof(struct question, reason),
    offsetof(struct question, always),
};

/* Moves the buffer's text into one of a question's. */
static bool take_text(char out[QUESTION_TEXT_SIZE], struct buffer *text)
{
    bool fits = text_copy(out, QUESTION_TEXT_SIZE, buffer_text(text)) && !text->failed;
    buffer_truncate(text, 0);
    return fits;
}

static bool question_of_host(struct question *question, const struct record *record)
{
    struct endpoint target = {.port = record->port};
    struct error error;
    if (!record->host || !host_parse(&target.host, record->host, strlen(record->host), &error))
        return false;
    endpoint_format(&target, question->subject);
    question->grant = GRANT_DOMAIN;
    return text_copy(question->value, sizeof question->value, target.host.text);
}

static enum question_kind kind_of(const struct record *record)
{
    if (record->verdict.kind == KIND_URL)
        return record->verdict.grant == GRANT_REQUEST ? QUESTION_REQUEST : QUESTION_HOST;
    if (record->verdict.kind == KIND_COMMAND)
        return QUESTION_COMMAND;
    if (record->verdict.grant == GRANT_GIT_CONFIG)
        return QUESTION_GIT_KEY;
    return text_equal(record->action, "mkdir") ? QUESTION_NEW_FOLDER : QUESTION_WRITE;
}

static bool is_about_path(const struct question *question)
{
    return question->kind == QUESTION_WRITE || question->kind == QUESTION_NEW_FOLDER;
}

/* A request is shown, and remembered, as the rule that would allow it: with its method. */
static const char *subject_of(const struct question *question, const struct record *record)
{
    return question->kind == QUESTION_REQUEST ? record_value(record) : record->subject;
}

static void add_reason(const struct question *question, const struct ruleset *ruleset,
                       const struct record *record, struct buffer *out)
{
    if (question->kind == QUESTION_GIT_KEY) {
        buffer_add_text(out, "such a key can make git run a program later, outside the sandbox");
        return;
    }
    if (text_equal(record->verdict.rule, "protected"))
        buffer_add_text(out, "it is protected, since it can take effect outside the sandbox");
    else
        verdict_describe(&record->verdict, out);
    const char *holds = is_about_path(question)
                            ? sensitive_at(&ruleset->context, record->subject, FS_WRITE, true)
                            : NULL;
    if (holds)
        buffer_printf(out, "; careful: this path can hold %s", holds);
}

/* "always" is offered where the summary would suggest a grant. */
static void find_grant(struct question *question, const struct ruleset *ruleset,
                       const struct record *record)
{
    AUTO_BUFFER struct buffer text = {0};
    struct record granted = *record;
    if (is_about_path(question) && record->value) {
        granted.value = NULL;
        granted.action = "rename"; /* the next temporary file needs the folder too */
    }
    if (suggest_can_store(ruleset))
        suggest_value(ruleset, &granted, &text);
    if (!text.size || !take_text(question->value, &text))
        return;
    suggest_command(ruleset, record->verdict.grant, question->value, &text);
    if (take_text(question->always, &text))
        question->grant = record->verdict.grant;
    else
        question->always[0] = '\0';
}

bool question_of_record(struct question *question, const struct ruleset *ruleset,
                        const struct record *record)
{
    AUTO_BUFFER struct buffer text = {0};
    *question = (struct question){kind_of(record)};
    if (question->kind == QUESTION_HOST)
        return question_of_host(question, record);
    /* The quotes keep a name with spaces in it from passing for picket's own words. */
    if (is_about_path(question))
        text_add_shell(&text, record->subject);
    else
        buffer_add_text(&text, subject_of(question, record));
    bool fits = take_text(question->subject, &text);
    if (is_about_path(question) && record->value)
        text_add_shell(&text, path_base(record->value));
    fits &= take_text(question->temporary, &text);
    if (record->program)
        text_add_shell(&text, record->program);
    fits &= take_text(question->program, &text);
    add_reason(question, ruleset, record, &text);
    fits &= take_text(question->reason, &text);
    find_grant(question, ruleset, record);
    return fits;
}

void question_add_topic(const struct question *question, const struct record *record,
                        struct buffer *out)
{
    const char *pattern = record->verdict.pattern ? record->verdict.pattern : "";
    buffer_add_char(out, (char)('0' + question->kind));
    if (is_about_path(question))
        buffer_printf(out, "%zu:%s", strlen(pattern), pattern);
    buffer_add_text(out, question->kind == QUESTION_HOST ? question->value
                                                         : subject_of(question, record));
}

bool question_topic_covers(const char *answered, const char *topic)
{
    bool of_path = *topic == '0' + QUESTION_WRITE || *topic == '0' + QUESTION_NEW_FOLDER;
    if (of_path && *answered == '0' + QUESTION_NEW_FOLDER)
        return path_within(topic + 1, answered + 1);
    return text_equal(answered, topic);
}

bool question_offers_always(const struct question *question)
{
    return question->kind == QUESTION_HOST || question->always[0];
}

const char *question_prompt(const struct question *question)
{
    return question_offers_always(question)
               ? "Allow? [d]eny (default), [o]nce, this [r]un, [a]lways: "
               : "Allow? [d]eny (default), [o]nce, this [r]un: ";
}

static void add_detail(struct buffer *out, const char *label, const char *text)
{
    if (*text)
        text_add_line(out, label, text);
}

void question_describe(const struct question *question, struct buffer *out)
{
    static const char *const wishes[] = {
        [QUESTION_HOST] = "reach",
        [QUESTION_WRITE] = "write, replace or remove",
        [QUESTION_NEW_FOLDER] = "make this folder, and write in it",
        [QUESTION_GIT_KEY] = "change git's config",
        [QUESTION_COMMAND] = "run",
        [QUESTION_REQUEST] = "send this request",
    };
    buffer_printf(out, "wants to %s\n", wishes[question->kind]);
    text_add_line(out, "    ", question->subject);
    add_detail(out, "  Through: ", question->temporary);
    add_detail(out, "  Program: ", question->program);
    add_detail(out, "  Reason: ", question->reason);
    add_detail(out, "  Always:  ", question->always);
    buffer_add_text(out, question_prompt(question));
}

void question_encode(const struct question *question, struct buffer *out)
{
    buffer_add_u8(out, (uint8_t)question->kind);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_add_string(out, (const char *)question + texts[i]);
}

bool question_decode(struct question *question, struct cursor *in)
{
    uint8_t kind = cursor_u8(in);
    if (kind > QUESTION_LAST)
        return false;
    *question = (struct question){kind};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = cursor_string(in);
        if (!text || !text_copy((char *)question + texts[i], QUESTION_TEXT_SIZE, text))
            return false;
    }
    return !in->failed;
}
