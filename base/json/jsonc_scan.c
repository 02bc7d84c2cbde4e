#include "base/json/jsonc_scan.h"

#include "base/ascii.h"
#include "base/text.h"
#include <string.h>

/* The text is NUL-terminated, so looking one byte past any other byte is safe. */
struct scanner {
    struct jsonc *document;
    const char *text;
    char *plain;
    struct jsonc_position at;
    size_t values, containers;
    struct error *error;
};

static const char *here(const struct scanner *scanner)
{
    return scanner->text + scanner->at.offset;
}

static size_t left(const struct scanner *scanner)
{
    return scanner->document->text.size - scanner->at.offset;
}

static void advance(struct scanner *scanner, size_t count)
{
    for (; count; count--) {
        const char *byte = here(scanner);
        scanner->at.offset++;
        if (*byte == '\n' || (*byte == '\r' && byte[1] != '\n')) {
            scanner->at.line++;
            scanner->at.column = 1;
        } else if ((*byte & 0xc0) != 0x80) {
            scanner->at.column++;
        }
    }
}

static bool refuse_at(struct scanner *scanner, struct jsonc_position at, const char *why)
{
    error_set(scanner->error, "%s", why);
    return jsonc_fail_at(scanner->document, at, scanner->error);
}

static bool refuse(struct scanner *scanner, const char *why)
{
    return refuse_at(scanner, scanner->at, why);
}

static bool refuse_size(struct scanner *scanner, int most, const char *of)
{
    error_set(scanner->error, "this exceeds the limit of %d %s", most, of);
    return jsonc_fail_at(scanner->document, scanner->at, scanner->error);
}

/* Fails with a message that says what was expected here, or names the mistake if it is a common
 * one. */
static bool expected(struct scanner *scanner, const char *wanted)
{
    static const char curly[] = "this is a curly quote; use a straight double quote (\")";
    static const char *const mistakes[][2] = {
        {"\u201c", curly},
        {"\u201d", curly},
        {"\u201e", curly},
        {"\u2018", curly},
        {"\u2019", curly},
        {"'", "strings take double quotes (\"), not single ones"},
        {"#", "a comment starts with //, not #"},
        {"<<<<<<<", "this is a merge conflict; resolve it"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        if (text_starts(here(scanner), mistakes[i][0]))
            return refuse(scanner, mistakes[i][1]);
    uint32_t code = 0;
    if (!left(scanner))
        error_set(scanner->error, "expected %s, but the file ends", wanted);
    else if (!text_utf8(here(scanner), left(scanner), &code))
        error_set(scanner->error, "expected %s, not a byte that isn't UTF-8", wanted);
    else if (code > ' ' && code < 0x7f)
        error_set(scanner->error, "expected %s, not '%c'", wanted, (char)code);
    else
        error_set(scanner->error, "expected %s, not the character U+%04X", wanted, code);
    return jsonc_fail_at(scanner->document, scanner->at, scanner->error);
}

/* Returns the length of the comment or Unicode space at `text`, or 0 if there is neither. Such
 * spaces come with text that is pasted from a web page. */
static size_t filler_length(const char *text)
{
    static const char *const spaces[] = {"\u00a0", "\u200b", "\u202f", "\u3000", "\ufeff"};
    if (text[0] == '/' && text[1] == '/')
        return strcspn(text, "\r\n");
    if (text[0] == '/' && text[1] == '*') {
        for (const char *end = text + 2; *end; end++)
            if (end[0] == '*' && end[1] == '/')
                return (size_t)(end + 2 - text);
    }
    for (size_t i = 0; (*text & 0x80) && i < COUNT_OF(spaces); i++)
        if (text_starts(text, spaces[i]))
            return strlen(spaces[i]);
    return 0;
}

static bool skip_space(struct scanner *scanner)
{
    for (;;) {
        advance(scanner, strspn(here(scanner), " \t\r\n"));
        size_t length = filler_length(here(scanner));
        if (!length)
            break;
        memset(scanner->plain + scanner->at.offset, ' ', length);
        advance(scanner, length);
    }
    return !text_starts(here(scanner), "/*") || refuse(scanner, "this comment is never closed");
}

static bool scan_escape(struct scanner *scanner)
{
    const char *escape = here(scanner);
    if (text_starts(escape, "\\u0000"))
        return refuse(scanner, "a string can't hold the NUL character");
    if (escape[1] && strchr("\"\\/bfnrt", escape[1])) {
        advance(scanner, 2);
        return true;
    }
    if (escape[1] != 'u' || strspn(escape + 2, DIGITS "abcdefABCDEF") < 4)
        return refuse(scanner, "this is not a JSON escape; write a backslash as \\\\");
    advance(scanner, 6);
    return true;
}

static bool scan_character(struct scanner *scanner, struct jsonc_position start)
{
    uint8_t byte = (uint8_t)*here(scanner);
    uint32_t code;
    if (byte == '\\')
        return scan_escape(scanner);
    if (!left(scanner) || byte == '\n' || byte == '\r')
        return refuse_at(scanner, start, "this string has no closing quote (\") on its line");
    if (byte < ' ')
        return refuse(scanner, "a string can't hold a control character; write a tab as \\t");
    size_t length = byte < 0x80 ? 1 : text_utf8(here(scanner), left(scanner), &code);
    if (!length)
        return refuse(scanner, "this character isn't UTF-8; save the file as UTF-8");
    advance(scanner, length);
    return true;
}

static bool scan_string(struct scanner *scanner)
{
    struct jsonc_position start = scanner->at;
    advance(scanner, 1);
    while (*here(scanner) != '"')
        if (!scan_character(scanner, start))
            return false;
    advance(scanner, 1);
    return true;
}

static bool scan_number(struct scanner *scanner)
{
    const char *start = here(scanner), *at = start + (*start == '-');
    size_t digits = strspn(at, DIGITS);
    bool good = digits == 1 || (digits > 1 && *at != '0');
    at += digits;
    if (good && *at == '.') {
        digits = strspn(++at, DIGITS);
        good = digits > 0;
        at += digits;
    }
    if (good && (*at == 'e' || *at == 'E')) {
        at += 1 + (at[1] == '+' || at[1] == '-');
        digits = strspn(at, DIGITS);
        good = digits > 0;
        at += digits;
    }
    if (!good || *at == '.' || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z'))
        return refuse(scanner, "this is not a number; text goes in double quotes");
    advance(scanner, (size_t)(at - start));
    return true;
}

static bool scan_word(struct scanner *scanner, struct jsonc_node *node)
{
    static const char *const words[] = {"null", "true", "false"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_starts(here(scanner), words[i])) {
            node->type = i ? JSONC_BOOLEAN : JSONC_NULL;
            advance(scanner, strlen(words[i]));
            return true;
        }
    }
    return expected(scanner, "a value (text in double quotes, a number, true, false, [ or {)");
}

static struct jsonc_node *new_node(struct scanner *scanner)
{
    if (++scanner->values > JSONC_MAX_VALUES) {
        refuse_size(scanner, JSONC_MAX_VALUES, "values");
        return NULL;
    }
    struct jsonc_node *node = arena_alloc(&scanner->document->arena, 1, sizeof *node);
    if (node)
        node->key_at = scanner->at;
    else
        error_set(scanner->error, "out of memory");
    return node;
}

static bool scan_key(struct scanner *scanner)
{
    if (*here(scanner) != '"')
        return expected(scanner, "a key in double quotes or '}'");
    if (!scan_string(scanner) || !skip_space(scanner))
        return false;
    if (*here(scanner) != ':')
        return expected(scanner, "':' after the key");
    advance(scanner, 1);
    return skip_space(scanner);
}

/* Leaves the scanner at the next child, or at the closing bracket. */
static bool scan_separator(struct scanner *scanner, struct jsonc_node *child, char close)
{
    if (!skip_space(scanner))
        return false;
    if (*here(scanner) == close)
        return true;
    if (*here(scanner) == '"')
        return refuse(scanner, "a comma is missing before this");
    if (*here(scanner) != ',')
        return expected(scanner, close == '}' ? "',' or '}'" : "',' or ']'");
    child->comma = scanner->at.offset;
    advance(scanner, 1);
    if (!skip_space(scanner))
        return false;
    if (*here(scanner) == close)
        scanner->plain[child->comma] = ' ';
    return true;
}

static bool scan_value(struct scanner *scanner, struct jsonc_node *node, int depth);

static bool scan_container(struct scanner *scanner, struct jsonc_node *node, int depth)
{
    char close = node->type == JSONC_OBJECT ? '}' : ']';
    if (depth > JSONC_MAX_DEPTH)
        return refuse_size(scanner, JSONC_MAX_DEPTH, "levels of nesting");
    if (++scanner->containers > JSONC_MAX_CONTAINERS)
        return refuse_size(scanner, JSONC_MAX_CONTAINERS, "lists and objects");
    advance(scanner, 1);
    if (!skip_space(scanner))
        return false;
    for (struct jsonc_node **link = &node->first; *here(scanner) != close; link = &(*link)->next) {
        *link = new_node(scanner);
        if (!*link || (node->type == JSONC_OBJECT && !scan_key(scanner)) ||
            !scan_value(scanner, *link, depth + 1) || !scan_separator(scanner, *link, close))
            return false;
        node->count++;
    }
    advance(scanner, 1);
    return true;
}

static bool scan_value(struct scanner *scanner, struct jsonc_node *node, int depth)
{
    char first = *here(scanner);
    bool scanned;
    node->at = scanner->at;
    if (first == '{' || first == '[') {
        node->type = first == '{' ? JSONC_OBJECT : JSONC_ARRAY;
        scanned = scan_container(scanner, node, depth);
    } else if (first == '"') {
        node->type = JSONC_STRING;
        scanned = scan_string(scanner);
    } else if (first == '-' || (first >= '0' && first <= '9')) {
        node->type = JSONC_NUMBER;
        scanned = scan_number(scanner);
    } else {
        scanned = scan_word(scanner, node);
    }
    node->end = scanner->at.offset;
    return scanned;
}

bool jsonc_scan(struct jsonc *document, char *plain, struct error *error)
{
    struct scanner scanner = {
        .document = document,
        .text = buffer_text(&document->text),
        .at = {.line = 1, .column = 1},
        .error = error,
    };
    scanner.plain = plain;
    if (!skip_space(&scanner))
        return false;
    if (!left(&scanner))
        return true;
    document->root = new_node(&scanner);
    if (!document->root || !scan_value(&scanner, document->root, 1) || !skip_space(&scanner))
        return false;
    return !left(&scanner) || expected(&scanner, "the end of the file");
}
