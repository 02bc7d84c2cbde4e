/* Redirections and here-documents. */
#include "policy/exec/shell/shell_reader.h"

#include "base/text.h"
#include <string.h>

enum redirection {
    TO_FILE,
    TO_FILE_WITH_ERRORS,
    TO_DESCRIPTOR,
    FROM_FILE,
    FROM_STRING,
    FROM_DOCUMENT,
    FROM_INDENTED_DOCUMENT,
};

/* Longest first. */
static const struct redirector {
    const char *text;
    enum redirection kind;
} redirectors[] = {
    {"<<<", FROM_STRING},
    {"<<-", FROM_INDENTED_DOCUMENT},
    {"<<", FROM_DOCUMENT},
    {"<>", TO_FILE},
    {"<&", FROM_FILE},
    {"<", FROM_FILE},
    {"&>>", TO_FILE_WITH_ERRORS},
    {"&>", TO_FILE_WITH_ERRORS},
    {">>", TO_FILE},
    {">|", TO_FILE},
    {">&", TO_DESCRIPTOR},
    {">", TO_FILE},
};

static const struct redirector *accept_redirector(struct shell_reader *reader)
{
    char c = shell_peek(reader);
    if ((c != '<' && c != '>' && c != '&') || shell_sees(reader, "<(") || shell_sees(reader, ">("))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(redirectors); i++)
        if (shell_accept(reader, redirectors[i].text))
            return &redirectors[i];
    return NULL;
}

static void await_document(struct shell_reader *reader, const struct shell_token *delimiter,
                           bool strips_tabs)
{
    shell_note(reader, SHELL_OBSCURE); /* shells disagree on where one ends */
    if (reader->document_count == SHELL_MAX_DOCUMENTS)
        shell_note(reader, SHELL_TOO_LARGE);
    else
        reader->documents[reader->document_count++] = (struct shell_document){
            delimiter->word.text, delimiter->quoted, strips_tabs, SHELL_NO_PARENT};
}

static bool redirection_writes(enum redirection kind, const struct shell_word *target)
{
    const char *text = target->text;
    if (kind == FROM_FILE) /* bash opens a socket for these */
        return text_starts(text, "/dev/tcp/") || text_starts(text, "/dev/udp/");
    if (kind == TO_DESCRIPTOR && (text_equal(text, "-") || !text[strspn(text, "0123456789")]))
        return false;
    return kind <= TO_DESCRIPTOR && !text_equal(text, "/dev/null");
}

/* dash parses `a &>x b` as two commands. */
static void note_words_behind(struct shell_reader *reader)
{
    shell_skip_blanks(reader);
    char c = shell_peek(reader);
    if (c && !strchr("\n;&|)", c))
        shell_note(reader, SHELL_OBSCURE);
}

bool shell_read_redirection(struct shell_reader *reader, const char *descriptor,
                            struct shell_command *command)
{
    const struct redirector *redirector = accept_redirector(reader);
    struct shell_token target;
    if (!redirector)
        return false;
    shell_skip_blanks(reader);
    if (!shell_read_word(reader, &target)) {
        shell_note(reader, SHELL_MALFORMED);
        return true;
    }
    enum redirection kind = redirector->kind;
    if (redirection_writes(kind, &target.word))
        shell_note(reader, SHELL_WRITES);
    if ((kind == FROM_FILE && target.word.unknown) || (descriptor && *descriptor == '{'))
        shell_note(reader, SHELL_OBSCURE);
    if (kind == TO_FILE_WITH_ERRORS)
        note_words_behind(reader);
    if (kind >= FROM_DOCUMENT)
        await_document(reader, &target, kind == FROM_INDENTED_DOCUMENT);
    if (kind >= FROM_FILE && (!descriptor || text_equal(descriptor, "0"))) {
        command->fed = !text_equal(target.word.text, "/dev/tty");
        command->input = kind == FROM_STRING ? target.word.text : NULL;
    }
    return true;
}

/* Appends one line, without its newline. Unless the delimiter was quoted, lines can be joined. */
static void read_line(struct shell_reader *reader, const struct shell_document *document,
                      struct buffer *body)
{
    if (document->strips_tabs)
        reader->at += strspn(reader->at, "\t");
    for (int c; (c = document->quoted ? *reader->at : shell_peek(reader)) && c != '\n';) {
        size_t length = c == '\\' && !document->quoted && reader->at[1] ? 2 : 1;
        buffer_add(body, reader->at, length);
        reader->at += length;
    }
    reader->at += *reader->at == '\n';
}

static const char *read_body(struct shell_reader *reader, const struct shell_document *document)
{
    AUTO_BUFFER struct buffer body = {0};
    while (*reader->at && !(reader->script->traits & SHELL_TOO_LARGE)) {
        size_t start = body.size;
        read_line(reader, document, &body);
        if (text_equal(buffer_text(&body) + start, document->delimiter)) {
            buffer_truncate(&body, start);
            break;
        }
        buffer_add_char(&body, '\n');
    }
    return shell_keep(reader->script, &body);
}

void shell_read_documents(struct shell_reader *reader)
{
    struct shell_script *script = reader->script;
    for (size_t i = 0; i < reader->document_count; i++) {
        const struct shell_document *document = &reader->documents[i];
        struct shell_reader inner = {script, read_body(reader, document), reader->depth,
                                     reader->next};
        const char *body = inner.at;
        if (!document->quoted && shell_spend(script, strlen(body)))
            body = shell_read_expanded(&inner);
        if (document->command < script->count)
            script->commands[document->command].input = body;
    }
    reader->document_count = 0;
}
