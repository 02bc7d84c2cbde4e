#include "policy/load/doubt.h"

#include "base/text.h"
#include "policy/load/discover.h"
#include "policy/net/request_rule.h"
#include <string.h>

#define INVISIBLE "it holds an invisible character; type it again"
#define ODD_SPACE "it holds a no-break or other special space; type it again"
#define DASH "it holds a typographic dash; write - or --"
#define QUOTES "the quotes inside the string are part of it; delete them"
#define SEVERAL "it looks like several entries; give each a string of its own"

static const struct {
    uint32_t first, last;
    const char *doubt;
} pasted[] = {
    {0x00a0, 0x00a0, ODD_SPACE}, {0x00ad, 0x00ad, INVISIBLE}, {0x2000, 0x200a, ODD_SPACE},
    {0x200b, 0x200b, INVISIBLE}, {0x200e, 0x200f, INVISIBLE}, {0x2010, 0x2015, DASH},
    {0x201c, 0x201f, QUOTES},    {0x2028, 0x202e, INVISIBLE}, {0x202f, 0x202f, ODD_SPACE},
    {0x205f, 0x205f, ODD_SPACE}, {0x2060, 0x2069, INVISIBLE}, {0x2212, 0x2212, DASH},
    {0xfeff, 0xfeff, INVISIBLE},
};

/* Persian words and emoji hold joiners, but only between characters that are not ASCII. */
static bool is_stray_joiner(uint32_t code, uint32_t previous, const char *next)
{
    return (code == 0x200c || code == 0x200d) && (previous < 0x80 || (unsigned char)*next < 0x80);
}

static const char *character_doubt(const struct field *field, const char *text)
{
    uint32_t code, previous = 0;
    for (size_t left = strlen(text), length; (length = left ? text_utf8(text, left, &code) : 0);
         left -= length, previous = code) {
        text += length;
        /* In a command, the loader reads a no-break space as a space. */
        if (code < 0x80 || (code == 0xa0 && field->syntax == SYNTAX_COMMAND))
            continue;
        if (is_stray_joiner(code, previous, text))
            return INVISIBLE;
        for (size_t i = 0; i < COUNT_OF(pasted); i++)
            if (code >= pasted[i].first && code <= pasted[i].last)
                return pasted[i].doubt;
    }
    return NULL;
}

/* An apostrophe inside a name is ordinary. */
static bool is_quoted(const char *text)
{
    return strchr("'`", *text) || strchr(text, '"') || strstr(text, "\u2018");
}

/* A command's words may be quoted as in a shell, but quotes around several words make them the
 * name of one program. */
static bool is_quoted_command(const char *text)
{
    const char *closer = strchr("'\"", *text) ? strchr(text + 1, *text) : NULL;
    if (closer) {
        size_t first_word = strcspn(text, " ");
        return first_word < (size_t)(closer - text) && !memchr(text, '/', first_word);
    }
    return strchr("'\"`", *text) || strstr(text, "\u2018");
}

/* Finds the first of `separators` that is not inside a glob's {a,b} or [ab]. */
static const char *find_separator(const char *text, const char *separators)
{
    for (size_t depth = 0; *text; text++) {
        if (strchr("{[", *text))
            depth++;
        else if (depth && strchr("}]", *text))
            depth--;
        else if (!depth && strchr(separators, *text))
            return text;
    }
    return NULL;
}

static bool exists(const char *text, size_t length, const struct context *context)
{
    char name[PATH_MAX], path[PATH_MAX];
    struct error ignored;
    return text_format(name, sizeof name, "%.*s", (int)length, text) &&
           context_expand(context, name, path, &ignored) && discover_exists(path);
}

/* A space alone proves nothing: "Application Support" is missing on most machines. So what follows
 * the separator must start like a path, or both sides must exist. */
static bool holds_two_paths(const char *text, const struct context *context)
{
    static const char separators[] = " ,;:\t\n";
    static const char *const starts[] = {"~/", "/", "**/", "*.", "."};
    for (const char *at = text; (at = find_separator(at, separators));) {
        const char *next = at + strspn(at, separators);
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            if (text_starts(next, starts[i]))
                return true;
        if (*next && text_starts(at, ", ") && !strpbrk(next, " ") && *next >= 'a' && *next <= 'z')
            return true;
        if (*next && exists(next, strlen(next), context) &&
            exists(text, (size_t)(at - text), context))
            return true;
        at = next;
    }
    return false;
}

static const char *pasted_doubt(const struct field *field, const char *text,
                                const struct context *context)
{
    const char *doubt = character_doubt(field, text);
    if (doubt)
        return doubt;
    if (field->syntax == SYNTAX_COMMAND ? is_quoted_command(text) : is_quoted(text))
        return QUOTES;
    if (field->syntax == SYNTAX_PATH)
        return holds_two_paths(text, context) ? SEVERAL : NULL;
    if (field->syntax == SYNTAX_COMMAND)
        return strstr(text, ", ") && !strpbrk(text, "'\"") ? SEVERAL : NULL;
    if (field->syntax == SYNTAX_REQUEST)
        return NULL;
    return find_separator(text, ",;|") ? SEVERAL : NULL;
}

/* Web frameworks have files like `$slug.tsx`, so only a name in capitals or braces counts as a
 * variable. */
static bool holds_variable(const char *text)
{
    for (const char *at = text; (at = strchr(at, '$')); at++) {
        size_t length = strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
        if (at[1] == '{' || (length > 1 && (!at[1 + length] || at[1 + length] == '/')))
            return true;
    }
    return false;
}

static const char *shell_doubt(const char *text)
{
    size_t user = *text == '~' ? strspn(text + 1, "abcdefghijklmnopqrstuvwxyz0123456789._-") : 0;
    if (holds_variable(text))
        return "variables are not expanded, but ~ is";
    if (user && text[1 + user] == '/')
        return "only ~/ is expanded, so write that or the whole path";
    if (text_starts(text, "~\\"))
        return "separate folders with /, not a backslash";
    if (*text == ' ' || text_ends(text, " "))
        return "the space at its start or end is part of the name";
    return NULL;
}

const char *doubt_about(const struct field *field, const char *text, const struct context *context)
{
    bool is_path = field->syntax == SYNTAX_PATH;
    if (field->effect == FS_ALLOW_SOCKET && text_equal(text, "$SSH_AUTH_SOCK"))
        return NULL;
    if (field->syntax == SYNTAX_REQUEST && !request_rule_has_known_methods(text))
        return "it names a method that HTTP doesn't have; check the spelling";
    const char *doubt = is_path ? shell_doubt(text) : NULL;
    if (doubt || field->managed != MANAGED_DENIES)
        return doubt;
    doubt = pasted_doubt(field, text, context);
    return doubt && is_path && exists(text, strlen(text), context) ? NULL : doubt;
}
