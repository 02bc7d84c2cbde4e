#include "launcher/seatbelt/syntax.h"

#include "base/text.h"
#include <string.h>
#include <strings.h>

/* sandbox-exec rejects a string of 1023 bytes or more, and a rule that compiles to over 64 KiB. */
#define STRING_BYTES 900
#define RULE_BYTES 8192

#define REGEX_SPECIALS "\\.^$*+?()[]{}|"
/* Regex engines differ on how to write these inside brackets, so they are never put there. */
#define CLASS_SPECIALS "\\^-[]"
#define UNPRINTABLE_RUN "[^ -~]+"

/* APFS folds other characters to these: the long s, the kelvin sign, the sharp s and the ligatures.
 * A deny takes any run of non-ASCII bytes in their place, which keeps its regex in ASCII. */
static const char *const folded_to[] = {"s", "k", "ss", "st", "ff", "fi", "fl"};

static void add_piece(struct buffer *out, const char *text, size_t length)
{
    AUTO_BUFFER struct buffer escaped = {0};
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"' || text[i] == '\\')
            buffer_add_char(&escaped, '\\');
        buffer_add_char(&escaped, text[i]);
    }
    out->failed |= escaped.failed;
    buffer_add_char(out, '"');
    text_add_printable(out, buffer_text(&escaped));
    buffer_add_char(out, '"');
}

void sbpl_add_string(struct buffer *out, const char *text)
{
    size_t left = strlen(text);
    if (left <= STRING_BYTES) {
        add_piece(out, text, left);
        return;
    }
    buffer_add_text(out, "(string-append");
    for (size_t length; left; text += length, left -= length) {
        length = left < STRING_BYTES ? left : STRING_BYTES;
        buffer_add_char(out, ' ');
        add_piece(out, text, length);
    }
    buffer_add_char(out, ')');
}

void sbpl_add_filter(struct strvec *filters, const char *name, const char *text)
{
    AUTO_BUFFER struct buffer filter = {0};
    buffer_printf(&filter, "(%s ", name);
    sbpl_add_string(&filter, text);
    buffer_add_char(&filter, ')');
    filters->failed |= filter.failed;
    if (!strvec_has(filters, buffer_text(&filter)))
        strvec_add(filters, buffer_text(&filter));
}

/* Seatbelt has no flag for letter case. */
static void add_character(struct buffer *regex, char c, unsigned how)
{
    if (how & SBPL_FOLD && (c | 0x20) >= 'a' && (c | 0x20) <= 'z')
        buffer_printf(regex, "[%c%c]", c & ~0x20, c | 0x20);
    else
        buffer_printf(regex, "%s%c", strchr(REGEX_SPECIALS, c) ? "\\" : "", c);
}

static bool has_alias(const char *text, size_t length, unsigned how)
{
    for (size_t i = 0; how & SBPL_FOLD && i < COUNT_OF(folded_to); i++)
        if (strlen(folded_to[i]) == length && !strncasecmp(text, folded_to[i], length))
            return true;
    return false;
}

static void add_letter(struct buffer *regex, const char *text, unsigned how)
{
    bool aliased = has_alias(text, 1, how);
    buffer_add_text(regex, aliased ? "(" : "");
    add_character(regex, *text, how);
    buffer_add_text(regex, aliased ? "|" UNPRINTABLE_RUN ")" : "");
}

/* Consumes one character, or two that have a ligature. Returns the rest of the text. */
static const char *add_literal(struct buffer *regex, const char *text, unsigned how)
{
    bool aliased = has_alias(text, 2, how);
    buffer_add_text(regex, aliased ? "(" : "");
    add_letter(regex, text++, how);
    if (aliased) {
        add_letter(regex, text++, how);
        buffer_add_text(regex, "|" UNPRINTABLE_RUN ")");
    }
    return text;
}

static bool item_takes(const char *item, int c, unsigned how)
{
    return c != '/' && glob_part_matches(item, &(char){(char)c}, 1, how & SBPL_FOLD);
}

static bool fits_brackets(const char *item, int c, unsigned how)
{
    return c <= '~' && !strchr(CLASS_SPECIALS, c) && item_takes(item, c, how);
}

static bool takes_unprintable(const char *item)
{
    for (const char *at = item; *at; at++)
        if (*at < ' ' || *at > '~')
            return true;
    return item_takes(item, 1, 0);
}

/* Tests the glob against each character, so that its bracket syntax has only one parser. */
static void add_set(struct buffer *regex, const char *item, unsigned how)
{
    AUTO_BUFFER struct buffer ranges = {0};
    AUTO_BUFFER struct buffer choices = {0};
    for (int low = ' ', high; low <= '~'; low = high + 1) {
        for (high = low; fits_brackets(item, high, how) && fits_brackets(item, high + 1, how);)
            high++;
        if (fits_brackets(item, low, how)) {
            buffer_printf(&ranges, high > low ? "%c-%c" : "%c", low, high);
        } else if (item_takes(item, low, how)) {
            buffer_add_char(&choices, '|');
            add_character(&choices, (char)low, 0);
        }
    }
    if (ranges.size)
        buffer_printf(&choices, "|[%s]", ranges.data);
    if (how & SBPL_WIDE && takes_unprintable(item))
        buffer_add_text(&choices, "|" UNPRINTABLE_RUN);
    regex->failed |= ranges.failed || choices.failed;
    /* An empty set matches nothing, and no path has two slashes in a row. */
    buffer_printf(regex, "(%s)", choices.size ? choices.data + 1 : "//");
}

/* Copies the `?` or `[...]` that starts at `at`. False if none does. */
static bool find_set(const char *at, struct buffer *item)
{
    const char *last = *at == '[' ? glob_class_end(at) : *at == '?' ? at : NULL;
    buffer_truncate(item, 0);
    if (last)
        buffer_add(item, at, (size_t)(last - at) + 1);
    return last != NULL;
}

static void add_part(struct buffer *regex, const char *part, unsigned how)
{
    AUTO_BUFFER struct buffer item = {0};
    if (glob_part_is_deep(part) || !part[strspn(part, "*")]) {
        buffer_add_text(regex, glob_part_is_deep(part) ? "(/[^/]+)*" : "/[^/]+");
        return;
    }
    buffer_add_char(regex, '/');
    for (const char *at = part; *at;) {
        if (*at == '*') {
            buffer_add_text(regex, "[^/]*");
            at += strspn(at, "*");
        } else if (find_set(at, &item) && !item.failed) {
            add_set(regex, item.data, how);
            at += item.size;
        } else {
            at += at[0] == '\\' && at[1];
            at = add_literal(regex, at, how);
        }
    }
    regex->failed |= item.failed;
}

void sbpl_add_path(struct strvec *filters, const char *base, struct fs_glob glob, unsigned how)
{
    AUTO_BUFFER struct buffer regex = {0};
    if (!glob.count && (!(how & SBPL_FOLD) || !base[1])) {
        sbpl_add_filter(filters, how & SBPL_EXACT ? "literal" : "subpath", base);
        return;
    }
    buffer_add_char(&regex, '^');
    for (const char *at = base; base[1] && *at;)
        at = add_literal(&regex, at, how);
    for (size_t i = 0; i < glob.count; i++)
        add_part(&regex, glob.parts[i], how);
    buffer_add_text(&regex, how & SBPL_EXACT ? "$" : "(/|$)");
    filters->failed |= regex.failed;
    sbpl_add_filter(filters, "regex", buffer_text(&regex));
}

/* Returns the index of the first filter that didn't fit. */
static size_t add_chunk(struct buffer *out, const struct sbpl_rule *rule,
                        const struct strvec *filters, size_t next)
{
    size_t exceptions = rule->unless ? rule->unless->count : 0;
    bool joined = rule->condition || exceptions;
    buffer_printf(out, "(%s%s", rule->head, joined ? " (require-all (require-any" : "");
    for (size_t end = out->size + RULE_BYTES; next < filters->count && out->size < end; next++)
        buffer_printf(out, "\n  %s%s", joined ? "  " : "", filters->items[next]);
    buffer_add_text(out, joined ? ")" : "");
    if (rule->condition)
        buffer_printf(out, "\n  %s", rule->condition);
    for (size_t i = 0; i < exceptions; i++)
        buffer_printf(out, "\n  (require-not %s)", rule->unless->items[i]);
    buffer_add_text(out, joined ? ")" : "");
    if (rule->tag) {
        buffer_add_text(out, "\n  (with message ");
        sbpl_add_string(out, rule->tag);
        buffer_add_char(out, ')');
    }
    buffer_add_text(out, ")\n");
    return next;
}

void sbpl_add_rule(struct buffer *out, const struct sbpl_rule *rule, struct strvec *filters)
{
    out->failed |= filters->failed || (rule->unless && rule->unless->failed);
    for (size_t next = 0; next < filters->count && !out->failed;)
        next = add_chunk(out, rule, filters, next);
    strvec_free(filters);
    *filters = (struct strvec){0};
}
