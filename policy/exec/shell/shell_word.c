/* Words: quotes, escapes, and the expansions that may hold commands. */
#include "policy/exec/shell/shell_reader.h"

#include "base/ascii.h"
#include <string.h>

#define NAME_CHARACTERS ALPHANUMERIC "_"

struct word_draft {
    struct buffer text;
    bool unknown, quoted;
    bool open_bracket, open_brace, brace_lists;
};

static void draft_free(struct word_draft *draft)
{
    buffer_free(&draft->text);
}
#define AUTO_DRAFT __attribute__((cleanup(draft_free)))

static bool read_special(struct shell_reader *reader, struct word_draft *draft, bool in_quotes);

static bool is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

static void take_character(struct shell_reader *reader, struct word_draft *draft)
{
    buffer_add_char(&draft->text, *reader->at++);
}

static void expect_closer(struct shell_reader *reader, const char *closer)
{
    if (!shell_accept(reader, closer))
        shell_note(reader, SHELL_MALFORMED);
}

static void add_unknown(struct word_draft *draft, const char *spelling)
{
    buffer_add_text(&draft->text, spelling);
    draft->unknown = true;
}

static void read_single_quotes(struct shell_reader *reader, struct word_draft *draft)
{
    size_t length = strcspn(reader->at, "'");
    buffer_add(&draft->text, reader->at, length);
    reader->at += length;
    expect_closer(reader, "'");
}

/* Up to `closer`, which is 0 in a here-document. */
static void read_quoted(struct shell_reader *reader, struct word_draft *draft, char closer)
{
    for (char c; (c = shell_peek(reader)) && c != closer;) {
        if (c == '\\' && is_among(reader->at[1], closer ? "$`\\\"" : "$`\\"))
            reader->at++;
        else if (c != '\\' && c != '"' && read_special(reader, draft, true))
            continue;
        take_character(reader, draft);
    }
}

static unsigned read_digits(struct shell_reader *reader, unsigned base, unsigned most)
{
    static const char digits[] = "0123456789abcdef";
    unsigned value = 0;
    for (; most && *reader->at > ' '; most--, reader->at++) {
        const char *digit = memchr(digits, *reader->at | 0x20, base);
        if (!digit)
            break;
        value = value * base + (unsigned)(digit - digits);
    }
    return value;
}

/* Reads what follows a backslash. If it is not a known escape, returns the backslash itself. */
static unsigned read_c_escape(struct shell_reader *reader)
{
    static const char letters[] = "abeEfnrtv\\'\"?", meanings[] = "\a\b\033\033\f\n\r\t\v\\'\"?";
    char c = *reader->at;
    if (is_among(c, letters))
        return (unsigned)meanings[strchr(letters, *reader->at++) - letters];
    if (c >= '0' && c <= '7')
        return read_digits(reader, 8, 3) & 0xff;
    if (is_among(c, "xuU") && is_among(reader->at[1], "0123456789abcdefABCDEF")) {
        reader->at++;
        return read_digits(reader, 16, c == 'x' ? 2 : c == 'u' ? 4 : 8);
    }
    if (c != 'c' || !reader->at[1] || is_among(reader->at[1], "'\\"))
        return '\\';
    reader->at += 2;
    return (unsigned)reader->at[-1] & 0x1f;
}

/* Reads $'...'. A NUL truncates the string. dash treats this syntax as ordinary quotes. */
static void read_c_string(struct shell_reader *reader, struct word_draft *draft)
{
    bool cut = false;
    while (*reader->at && *reader->at != '\'') {
        unsigned code = (unsigned char)*reader->at++;
        if (code == '\\') {
            code = read_c_escape(reader);
            draft->unknown |= code > 0x7f;
        }
        cut |= code == 0;
        if (!cut)
            buffer_add_char(&draft->text, (char)(code > 0xff ? '?' : code));
    }
    draft->quoted = true;
    shell_note(reader, SHELL_OBSCURE);
    expect_closer(reader, "'");
}

static void read_backticks(struct shell_reader *reader, bool in_quotes)
{
    AUTO_DRAFT struct word_draft inner = {0};
    for (char c; (c = shell_peek(reader)) && c != '`'; take_character(reader, &inner))
        if (c == '\\' && is_among(reader->at[1], in_quotes ? "$`\\\"" : "$`\\"))
            reader->at++;
    expect_closer(reader, "`");
    shell_note(reader, SHELL_SUBSTITUTES);
    shell_read_text(reader->script, shell_keep(reader->script, &inner.text), &reader->next,
                    reader->depth);
}

/* Skips text up to and including the matching `closer`. Commands inside it are still collected. */
static void skip_balanced(struct shell_reader *reader, char opener, char closer, bool in_quotes)
{
    AUTO_DRAFT struct word_draft ignored = {0};
    size_t open = 1;
    shell_note(reader, SHELL_OBSCURE);
    for (char c; open && (c = shell_peek(reader));) {
        if (read_special(reader, &ignored, in_quotes))
            continue;
        open += c == opener;
        open -= c == closer;
        reader->at++;
    }
    if (open)
        shell_note(reader, SHELL_MALFORMED);
}

/* As in bash, `((` opens arithmetic if the `)` that matches the second `(` is followed by
 * another. */
static bool closes_twice(struct shell_reader *reader)
{
    const char *at = reader->at;
    char quote = '\0';
    for (size_t open = 1; *at && open; at++) {
        if (*at == '\\' && at[1] && quote != '\'')
            at++;
        else if (quote ? *at == quote : is_among(*at, "'\""))
            quote = (char)(quote ? '\0' : *at);
        else if (!quote && is_among(*at, "()"))
            open = *at == '(' ? open + 1 : open - 1;
    }
    return shell_spend(reader->script, (size_t)(at - reader->at)) && *at == ')';
}

bool shell_read_arithmetic(struct shell_reader *reader)
{
    const char *start = reader->at;
    if (!shell_accept(reader, "((") || !closes_twice(reader)) {
        reader->at = start;
        return false;
    }
    skip_balanced(reader, '(', ')', true);
    expect_closer(reader, ")");
    return true;
}

static void read_braced(struct shell_reader *reader, struct word_draft *draft, bool in_quotes)
{
    size_t length = strspn(reader->at, NAME_CHARACTERS);
    if (length && reader->at[length] == '}') {
        add_unknown(draft, "${");
        buffer_add(&draft->text, reader->at, length + 1);
        reader->at += length + 1;
        return;
    }
    add_unknown(draft, "$()");
    if (is_among(shell_peek(reader), " \t\n") || shell_accept(reader, "|"))
        shell_read_substitution(reader, '}');
    else
        skip_balanced(reader, '\0', '}', in_quotes);
}

static void read_dollar(struct shell_reader *reader, struct word_draft *draft, bool in_quotes)
{
    char c = shell_peek(reader);
    if (c == '(' || c == '[')
        add_unknown(draft, "$()");
    if (shell_read_arithmetic(reader))
        return;
    if (shell_accept(reader, "(")) {
        shell_read_substitution(reader, ')');
    } else if (shell_accept(reader, "[")) {
        skip_balanced(reader, '[', ']', true);
    } else if (shell_accept(reader, "{")) {
        read_braced(reader, draft, in_quotes);
    } else if (!in_quotes && shell_accept(reader, "'")) {
        read_c_string(reader, draft);
    } else if (!in_quotes && c == '"') {
        shell_note(reader, SHELL_OBSCURE);
    } else if (is_among(c, NAME_CHARACTERS "@*#?-$!")) {
        add_unknown(draft, "$");
        take_character(reader, draft);
    } else {
        /* Only a dollar sign, except in zsh, where $=x and $~x are expansions. */
        buffer_add_char(&draft->text, '$');
        draft->unknown |= is_among(c, "=~^+");
    }
}

static void read_opened(struct shell_reader *reader, struct word_draft *draft, char c,
                        bool in_quotes)
{
    draft->quoted |= is_among(c, "\\'\"");
    if (c == '$') {
        read_dollar(reader, draft, in_quotes);
    } else if (c == '`') {
        add_unknown(draft, "$()");
        read_backticks(reader, in_quotes);
    } else if (c == '\'') {
        read_single_quotes(reader, draft);
    } else if (c == '"') {
        read_quoted(reader, draft, '"');
        expect_closer(reader, "\"");
    } else if (*reader->at) {
        take_character(reader, draft);
    } else {
        buffer_add_char(&draft->text, '\\');
    }
}

/* Reads an escape, quotes or an expansion, if one starts here. */
static bool read_special(struct shell_reader *reader, struct word_draft *draft, bool in_quotes)
{
    char c = shell_peek(reader);
    if (!is_among(c, in_quotes ? "\\$`\"" : "\\$`\"'"))
        return false;
    reader->at++;
    if (shell_descend(reader)) {
        read_opened(reader, draft, c, in_quotes);
        reader->depth--;
    }
    return true;
}

static void read_plain(struct shell_reader *reader, struct word_draft *draft)
{
    char c = *reader->at;
    draft->unknown |= c == '*' || c == '?' || (c == ']' && draft->open_bracket) ||
                      (c == '}' && draft->brace_lists);
    draft->brace_lists |= draft->open_brace && (c == ',' || shell_sees(reader, ".."));
    draft->open_bracket |= c == '[';
    draft->open_brace |= c == '{';
    take_character(reader, draft);
}

static void read_array(struct shell_reader *reader)
{
    struct shell_token element;
    if (!shell_descend(reader))
        return;
    do
        shell_skip_lines(reader);
    while (shell_read_word(reader, &element));
    reader->depth--;
    shell_note(reader, SHELL_OBSCURE);
    expect_closer(reader, ")");
}

/* Parentheses that belong to a word: <(commands), NAME=(array) and @(patterns). */
static bool read_parentheses(struct shell_reader *reader, struct word_draft *draft, char before)
{
    if (shell_accept(reader, "<(") || shell_accept(reader, ">("))
        shell_read_substitution(reader, ')');
    else if (before == '=' && shell_accept(reader, "("))
        read_array(reader);
    else if (is_among(before, "?*+@!") && shell_accept(reader, "("))
        skip_balanced(reader, '(', ')', false);
    else
        return false;
    add_unknown(draft, "$()");
    return true;
}

/* Whether the text so far is NAME, NAME+ or NAME[index], before an `=`. */
static bool names_variable(const struct word_draft *draft)
{
    const char *text = buffer_text(&draft->text), *rest = text + strspn(text, NAME_CHARACTERS);
    if (rest == text || (*text >= '0' && *text <= '9'))
        return false;
    if (*rest == '[' && strchr(rest, ']'))
        rest = strrchr(rest, ']') + 1;
    else if (draft->quoted)
        return false;
    return !rest[*rest == '+'];
}

bool shell_read_word(struct shell_reader *reader, struct shell_token *token)
{
    AUTO_DRAFT struct word_draft draft = {0};
    bool begun = false, assigns = false, had_equals = false;
    for (char c, before = '\0'; (c = shell_peek(reader)); begun = true) {
        if (read_special(reader, &draft, false) || read_parentheses(reader, &draft, before)) {
            before = '\0';
            continue;
        }
        if (is_among(c, " \t\n;&|()<>"))
            break;
        assigns |= c == '=' && !had_equals && names_variable(&draft);
        had_equals |= c == '=';
        read_plain(reader, &draft);
        before = c;
    }
    if (begun)
        *token = (struct shell_token){
            {shell_keep(reader->script, &draft.text), draft.unknown}, draft.quoted, assigns};
    return begun;
}

const char *shell_read_expanded(struct shell_reader *reader)
{
    AUTO_DRAFT struct word_draft draft = {0};
    read_quoted(reader, &draft, '\0');
    return shell_keep(reader->script, &draft.text);
}
