/* Parses lists, pipelines and compound commands. Parsing continues after a syntax error, because a
 * shell runs the lines before the error, and another shell may not see an error at all. */
#include "policy/exec/shell/shell_reader.h"

#include "base/text.h"
#include <string.h>

/* What ended a command or a list. */
enum ending {
    END_COMMAND,
    END_TEXT,
    END_PARENTHESIS,
    END_BRACE,
    END_FI,
    END_DONE,
    END_CASE_ITEM,
    END_ESAC,
};

static enum ending read_list(struct shell_reader *reader);

/* A reserved word counts only unquoted and whole. */
static bool accept_reserved(struct shell_reader *reader, const char *word)
{
    const char *start = reader->at;
    if (shell_accept(reader, word) && strchr(" \t\n;&|()<>", shell_peek(reader)))
        return true;
    reader->at = start;
    return false;
}

static void read_until(struct shell_reader *reader, enum ending wanted)
{
    if (read_list(reader) != wanted)
        shell_note(reader, SHELL_MALFORMED);
}

static void skip_word(struct shell_reader *reader)
{
    struct shell_token ignored;
    shell_skip_blanks(reader);
    if (!shell_read_word(reader, &ignored))
        shell_note(reader, SHELL_MALFORMED);
    shell_skip_blanks(reader);
}

static void read_group(struct shell_reader *reader)
{
    read_until(reader, END_BRACE);
}

static void read_if(struct shell_reader *reader)
{
    read_until(reader, END_FI);
}

static void read_loop(struct shell_reader *reader)
{
    read_until(reader, END_DONE);
}

static void read_for(struct shell_reader *reader)
{
    struct shell_token ignored;
    shell_note(reader, SHELL_ASSIGNS);
    shell_skip_blanks(reader);
    if (!shell_read_arithmetic(reader))
        skip_word(reader);
    shell_skip_lines(reader);
    if (accept_reserved(reader, "in")) {
        do
            shell_skip_blanks(reader);
        while (shell_read_word(reader, &ignored));
    }
    shell_accept(reader, ";");
    shell_skip_lines(reader);
    read_until(reader, accept_reserved(reader, "{") ? END_BRACE : END_DONE);
}

static void read_case(struct shell_reader *reader)
{
    skip_word(reader);
    shell_skip_lines(reader);
    enum ending ending = accept_reserved(reader, "in") ? END_CASE_ITEM : END_TEXT;
    while (ending == END_CASE_ITEM) {
        shell_skip_lines(reader);
        if (accept_reserved(reader, "esac"))
            return;
        shell_accept(reader, "(");
        do
            skip_word(reader);
        while (shell_accept(reader, "|"));
        ending = shell_accept(reader, ")") ? read_list(reader) : END_TEXT;
    }
    if (ending != END_ESAC)
        shell_note(reader, SHELL_MALFORMED);
}

/* Between [[ and ]] the operators are not the shell's, and a regular expression may hold a #. */
static void read_test(struct shell_reader *reader)
{
    struct shell_token ignored;
    shell_note(reader, SHELL_OBSCURE);
    for (char c; (c = shell_peek(reader));) {
        if (accept_reserved(reader, "]]"))
            return;
        if (strchr(" \t\n", c))
            shell_skip_lines(reader);
        else if (!shell_read_word(reader, &ignored))
            reader->at++;
    }
    shell_note(reader, SHELL_MALFORMED);
}

static const struct {
    const char *word;
    void (*read)(struct shell_reader *reader);
} compounds[] = {
    {"{", read_group}, {"if", read_if},      {"while", read_loop}, {"until", read_loop},
    {"for", read_for}, {"select", read_for}, {"case", read_case},  {"[[", read_test},
};

static bool read_compound(struct shell_reader *reader)
{
    for (size_t i = 0; i < COUNT_OF(compounds); i++) {
        if (accept_reserved(reader, compounds[i].word)) {
            compounds[i].read(reader);
            return true;
        }
    }
    if (shell_read_arithmetic(reader))
        return true;
    if (!shell_accept(reader, "("))
        return false;
    read_until(reader, END_PARENTHESIS);
    return true;
}

static enum ending accept_ending(struct shell_reader *reader)
{
    static const char *const words[] = {
        [END_BRACE] = "}", [END_FI] = "fi", [END_DONE] = "done", [END_ESAC] = "esac"};
    if (!shell_peek(reader))
        return END_TEXT;
    if (shell_accept(reader, ")"))
        return END_PARENTHESIS;
    if (shell_accept(reader, ";;&") || shell_accept(reader, ";;") || shell_accept(reader, ";&"))
        return END_CASE_ITEM;
    for (enum ending ending = 0; ending < COUNT_OF(words); ending++)
        if (words[ending] && accept_reserved(reader, words[ending]))
            return ending;
    return END_COMMAND;
}

static bool accept_empty_parentheses(struct shell_reader *reader)
{
    const char *start = reader->at;
    if (shell_accept(reader, "(")) {
        shell_skip_blanks(reader);
        if (shell_accept(reader, ")"))
            return true;
    }
    reader->at = start;
    return false;
}

/* `coproc NAME` has a name only in front of a compound command. */
static void skip_coprocess_name(struct shell_reader *reader)
{
    const char *after = reader->at + strcspn(reader->at, " \t\n;&|()<>'\"\\$`{");
    after += strspn(after, " \t");
    if (*after == '(' || text_starts(after, "{ ") || text_starts(after, "{\n"))
        reader->at = after;
}

/* Accepts a reserved word that may precede a command, such as `!`, `then` or `time`. */
static bool accept_lead_in(struct shell_reader *reader)
{
    static const char *const words[] = {"!", "then", "else", "elif", "do"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (accept_reserved(reader, words[i]))
            return true;
    if (accept_reserved(reader, "time")) {
        do
            shell_skip_blanks(reader);
        while (accept_reserved(reader, "-p") || accept_reserved(reader, "--"));
        return true;
    }
    if (accept_reserved(reader, "function")) {
        skip_word(reader);
        accept_empty_parentheses(reader);
    } else if (accept_reserved(reader, "coproc")) {
        shell_skip_blanks(reader);
        skip_coprocess_name(reader);
    } else {
        return false;
    }
    shell_note(reader, SHELL_OBSCURE);
    return true;
}

static bool names_descriptor(struct shell_reader *reader, const struct shell_token *token)
{
    const char *text = token->word.text;
    if (token->quoted || token->word.unknown ||
        !(shell_sees(reader, "<") || shell_sees(reader, ">")))
        return false;
    return !text[strspn(text, "0123456789")] ||
           (text[0] == '{' && text[1] != '}' && text_ends(text, "}"));
}

static void add_word(struct shell_script *script, struct shell_command *command,
                     struct shell_word **words, const struct shell_token *token)
{
    if (token->assigns && !command->count) {
        shell_note_assignment(script, token->word.text);
        return;
    }
    struct shell_word *grown = arena_grow(&script->arena, *words, command->count, sizeof *grown);
    if (!grown) {
        script->traits |= SHELL_TOO_LARGE;
        return;
    }
    grown[command->count++] = token->word;
    command->words = *words = grown;
}

static void read_words(struct shell_reader *reader, struct shell_command *command)
{
    struct shell_word *words = NULL;
    struct shell_token token;
    for (;; shell_skip_blanks(reader)) {
        if (shell_read_redirection(reader, NULL, command))
            continue;
        if (!shell_read_word(reader, &token))
            return;
        if (!names_descriptor(reader, &token) ||
            !shell_read_redirection(reader, token.word.text, command))
            add_word(reader->script, command, &words, &token);
    }
}

/* False if the words turn out to name a function, whose body comes next. */
static bool read_simple(struct shell_reader *reader)
{
    struct shell_command command = reader->next;
    size_t first_document = reader->document_count;
    read_words(reader, &command);
    if (command.count == 1 && accept_empty_parentheses(reader)) {
        shell_note(reader, SHELL_OBSCURE);
        return false;
    }
    if (!command.count)
        return true;
    for (size_t i = first_document; command.fed && i < reader->document_count; i++)
        reader->documents[i].command = reader->script->count;
    shell_add_command(reader->script, &command);
    return true;
}

/* Reads the redirections after a compound command. They apply to every command from `first` on. */
static void read_trailing_redirections(struct shell_reader *reader, size_t first)
{
    struct shell_command outer = {0};
    size_t end = reader->script->count;
    for (;;) {
        shell_skip_blanks(reader);
        const char *start = reader->at;
        size_t digits = strspn(start, "0123456789");
        reader->at += digits;
        if (!shell_read_redirection(reader, digits && *start != '0' ? "1" : NULL, &outer)) {
            reader->at = start;
            break;
        }
    }
    for (size_t i = first; outer.fed && i < end; i++)
        reader->script->commands[i].fed = true;
}

static enum ending read_command(struct shell_reader *reader)
{
    size_t first = reader->script->count;
    for (;;) {
        shell_skip_lines(reader);
        enum ending ending = accept_ending(reader);
        if (ending != END_COMMAND)
            return ending;
        if (accept_lead_in(reader))
            continue;
        if (read_compound(reader)) {
            read_trailing_redirections(reader, first);
            return END_COMMAND;
        }
        const char *start = reader->at;
        if (!read_simple(reader))
            continue;
        if (reader->at == start && shell_peek(reader)) {
            shell_note(reader, SHELL_MALFORMED);
            reader->at++;
        }
        if (shell_peek(reader) == '(')
            shell_note(reader, SHELL_MALFORMED);
        return END_COMMAND;
    }
}

static enum ending read_pipeline(struct shell_reader *reader)
{
    const struct shell_command outer = reader->next;
    size_t first = reader->script->count;
    enum ending ending;
    while ((ending = read_command(reader)) == END_COMMAND && !shell_sees(reader, "||") &&
           (shell_accept(reader, "|&") || shell_accept(reader, "|"))) {
        reader->next.piped_from = first;
        reader->next.piped_to = reader->script->count;
        reader->next.fed = true;
    }
    reader->next = outer;
    return ending;
}

static void skip_separator(struct shell_reader *reader)
{
    if (shell_accept(reader, "&&") || shell_accept(reader, "||") || shell_accept(reader, "&"))
        return;
    if (!shell_sees(reader, ";;") && !shell_sees(reader, ";&"))
        shell_accept(reader, ";");
}

static enum ending read_list(struct shell_reader *reader)
{
    enum ending ending;
    if (!shell_descend(reader))
        return END_TEXT;
    while ((ending = read_pipeline(reader)) == END_COMMAND)
        skip_separator(reader);
    reader->depth--;
    return ending;
}

/* Uses a separate reader, since a here-document that is pending outside the substitution doesn't
 * start inside it. */
void shell_read_substitution(struct shell_reader *reader, char closer)
{
    struct shell_reader inner = {reader->script, reader->at, reader->depth, reader->next};
    shell_note(reader, SHELL_SUBSTITUTES);
    read_until(&inner, closer == ')' ? END_PARENTHESIS : END_BRACE);
    reader->at = inner.at;
}

void shell_read_text(struct shell_script *script, const char *text,
                     const struct shell_command *model, unsigned depth)
{
    struct shell_reader reader = {script, text, depth, *model};
    reader.next.words = NULL;
    reader.next.count = 0;
    reader.next.input = NULL;
    if (!shell_spend(script, strnlen(text, SHELL_MAX_BYTES + 1)))
        return;
    while (read_list(&reader) != END_TEXT)
        shell_note(&reader, SHELL_MALFORMED);
}
