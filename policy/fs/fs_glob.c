#include "policy/fs/fs_glob.h"

#include "base/text.h"
#include <string.h>

#define MAX_BRACE_GROUPS 32

static const char *skip_character(const char *at)
{
    return at + (at[0] == '\\' && at[1] ? 2 : 1);
}

/* The comma or brace that ends the alternative starting at `at`, or NULL. */
static const char *alternative_end(const char *at)
{
    for (unsigned depth = 0; *at; at = skip_character(at)) {
        if (depth == 0 && (*at == ',' || *at == '}'))
            return at;
        if (*at == '{')
            depth++;
        else if (*at == '}')
            depth--;
    }
    return NULL;
}

/* The first group that is closed and has a comma. */
static const char *find_group(const char *text, const char **close)
{
    for (const char *open = text; *open; open = skip_character(open)) {
        const char *end = *open == '{' ? alternative_end(open + 1) : NULL;
        if (!end || *end != ',')
            continue;
        while (end && *end == ',')
            end = alternative_end(end + 1);
        if (end) {
            *close = end;
            return open;
        }
    }
    return NULL;
}

static bool expand_groups(const char *text, unsigned groups, size_t limit, struct strvec *out)
{
    const char *close, *open = find_group(text, &close);
    if (!open) {
        strvec_add(out, text);
        return !out->failed && out->count <= limit;
    }
    if (groups == MAX_BRACE_GROUPS)
        return false;
    for (const char *at = open + 1, *end; at <= close; at = end + 1) {
        AUTO_BUFFER struct buffer choice = {0};
        end = alternative_end(at);
        buffer_add(&choice, text, (size_t)(open - text));
        buffer_add(&choice, at, (size_t)(end - at));
        buffer_add_text(&choice, close + 1);
        out->failed |= choice.failed;
        if (out->failed || !expand_groups(buffer_text(&choice), groups + 1, limit, out))
            return false;
    }
    return true;
}

bool glob_expand_braces(const char *text, struct strvec *out, struct error *error)
{
    if (expand_groups(text, 0, out->count + GLOB_MAX_ALTERNATIVES, out))
        return true;
    if (out->failed)
        return fail_memory(error);
    return fail(error, "its braces give more than %d paths, or nest over %d deep; split it up",
                GLOB_MAX_ALTERNATIVES, MAX_BRACE_GROUPS);
}

/* The ranges of POSIX's classes in the C locale, as pairs of first and last. */
static const struct named_class {
    const char *name, *ranges;
} named_classes[] = {
    {"[:alnum:]", "09AZaz"},   {"[:alpha:]", "AZaz"},
    {"[:blank:]", "\t\t  "},   {"[:cntrl:]", "\x01\x1f\x7f\x7f"},
    {"[:digit:]", "09"},       {"[:graph:]", "!~"},
    {"[:lower:]", "az"},       {"[:print:]", " ~"},
    {"[:punct:]", "!/:@[`{~"}, {"[:space:]", "\t\r  "},
    {"[:upper:]", "AZ"},       {"[:xdigit:]", "09AFaf"},
};

static const struct named_class *named_class_at(const char *at)
{
    for (size_t i = 0; *at == '[' && i < COUNT_OF(named_classes); i++)
        if (text_starts(at, named_classes[i].name))
            return &named_classes[i];
    return NULL;
}

const char *glob_class_end(const char *open)
{
    const char *at = open + 1;
    at += *at == '!' || *at == '^';
    at += *at == ']';
    while (*at && *at != ']' && *at != '/')
        at = named_class_at(at) ? strchr(at, ']') + 1 : skip_character(at);
    return *at == ']' ? at : NULL;
}

size_t glob_literal_length(const char *text)
{
    const char *component = text, *at = text;
    for (; *at; at = skip_character(at)) {
        if (*at == '*' || *at == '?' || (*at == '[' && glob_class_end(at)))
            return (size_t)(component - text);
        if (*at == '/')
            component = at + 1;
    }
    return (size_t)(at - text);
}

void glob_escape(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("\\*?[{", *text))
            buffer_add_char(out, '\\');
        buffer_add_char(out, *text);
    }
}

void glob_unescape(char *text)
{
    char *out = text;
    for (const char *at = text; *at; at++) {
        at += at[0] == '\\' && at[1];
        *out++ = *at;
    }
    *out = '\0';
}

bool glob_part_is_deep(const char *part)
{
    return part[0] == '*' && part[1] == '*' && !part[2];
}

static bool add_part(const char **parts, size_t *count, const char *part, struct error *error)
{
    if (!part)
        return fail_memory(error);
    if (text_equal(part, ".."))
        return fail(error, "\"..\" can't follow a wildcard; name the folder itself");
    if (text_equal(part, ".") ||
        (*count && glob_part_is_deep(part) && glob_part_is_deep(parts[*count - 1])))
        return true;
    if (*count == GLOB_MAX_PARTS)
        return fail(error, "more than %d components follow a wildcard", GLOB_MAX_PARTS);
    parts[(*count)++] = part;
    return true;
}

bool glob_compile(const char *text, struct arena *arena, struct fs_glob *glob, struct error *error)
{
    const char *parts[GLOB_MAX_PARTS];
    size_t count = 0;
    for (const char *at = text + strspn(text, "/"); *at; at += strspn(at, "/")) {
        size_t length = strcspn(at, "/");
        /* Someone who writes `**.pem` means any depth, so this is split into `**` and `*.pem`. */
        size_t deep = length > 2 && text_starts(at, "**") ? 1 : 0;
        if ((deep && !add_part(parts, &count, "**", error)) ||
            !add_part(parts, &count, arena_text_n(arena, at + deep, length - deep), error))
            return false;
        at += length;
    }
    while (count && glob_part_is_deep(parts[count - 1]))
        count--;
    const char **kept = arena_alloc(arena, count + 1, sizeof *kept);
    if (!kept)
        return fail_memory(error);
    memcpy(kept, parts, count * sizeof *kept);
    *glob = (struct fs_glob){kept, count};
    return true;
}

/* A byte that is not UTF-8 is a character by itself, equal to no other. */
static uint32_t take_character(const char **at, const char *end)
{
    uint32_t code = (unsigned char)**at;
    size_t length = code < 0x80 ? 1 : text_utf8(*at, (size_t)(end - *at), &code);
    if (!length)
        code = 0x110000U + (unsigned char)**at;
    *at += length ? length : 1;
    return code;
}

static uint32_t take_escaped(const char **at, const char *end)
{
    *at += **at == '\\' && *at + 1 < end;
    return take_character(at, end);
}

static uint32_t other_case(uint32_t code, bool fold)
{
    return fold && (code | 0x20) >= 'a' && (code | 0x20) <= 'z' ? code ^ 0x20 : code;
}

static bool in_range(uint32_t low, uint32_t high, uint32_t code, uint32_t twin)
{
    return (code >= low && code <= high) || (twin >= low && twin <= high);
}

/* `twin` is the character in its other case, if case is ignored, and else the character again. */
static bool class_holds(const char *at, const char *end, uint32_t code, uint32_t twin)
{
    bool negated = *at == '!' || *at == '^', found = false;
    for (at += negated; at < end;) {
        const struct named_class *named = named_class_at(at);
        if (named) {
            for (const char *pair = named->ranges; *pair; pair += 2)
                found |= in_range((uint32_t)pair[0], (uint32_t)pair[1], code, twin);
            at += strlen(named->name);
            continue;
        }
        uint32_t low = take_escaped(&at, end), high = low;
        if (at + 1 < end && *at == '-') {
            at++;
            high = take_escaped(&at, end);
        }
        found |= in_range(low, high, code, twin);
    }
    return found != negated;
}

/* Matches one character against the item at *part, which is not a star, and steps over the item. */
static bool item_matches(const char **part, const char *part_end, uint32_t code, bool fold)
{
    const char *item = *part, *close = *item == '[' ? glob_class_end(item) : NULL;
    if (*item == '?' || close) {
        *part = close ? close + 1 : item + 1;
        return !close || class_holds(item + 1, close, code, other_case(code, fold));
    }
    uint32_t wanted = take_escaped(part, part_end);
    return wanted == code || wanted == other_case(code, fold);
}

/* A fast check: most names differ from a part within its leading literal characters. Bytes that
 * differ only in the case bit are left to the full match. */
static bool prefix_differs(const char *part, const char *name, size_t length)
{
    for (size_t i = 0;
         i < length && part[i] != '*' && part[i] != '?' && part[i] != '[' && part[i] != '\\'; i++)
        if (!part[i] || (part[i] | 0x20) != (name[i] | 0x20))
            return true;
    return false;
}

/* The same for its trailing literal characters, as in `*.pem`. */
static bool suffix_differs(const char *part, const char *part_end, const char *name,
                           const char *end)
{
    while (part_end > part && end > name) {
        char last = *--part_end;
        if (last == '*' || last == '?' || last == ']' || last == '\\')
            return false;
        if ((last | 0x20) != (*--end | 0x20))
            return true;
    }
    return false;
}

/* Only the latest star is ever retried, so the time is at most the product of the lengths. */
bool glob_part_matches(const char *part, const char *name, size_t length, bool fold)
{
    if (prefix_differs(part, name, length))
        return false;
    const char *end = name + length, *part_end = part + strlen(part), *star = NULL, *retry = NULL;
    if (suffix_differs(part, part_end, name, end))
        return false;
    while (name < end) {
        if (*part == '*') {
            star = ++part;
            retry = name;
        } else if (!*part || !item_matches(&part, part_end, take_character(&name, end), fold)) {
            if (!star)
                return false;
            take_character(&retry, end);
            part = star;
            name = retry;
        }
    }
    return !part[strspn(part, "*")];
}

/* Returns the state in which part `index` is next. A `**` may match nothing, so the part after it
 * is active too. */
static glob_state state_at(const struct fs_glob *glob, size_t index)
{
    bool deep = index < glob->count && glob_part_is_deep(glob->parts[index]);
    return (glob_state)(deep ? 3 : 1) << index;
}

glob_state glob_start(const struct fs_glob *glob)
{
    return state_at(glob, 0);
}

glob_state glob_step(const struct fs_glob *glob, glob_state state, const char *name, size_t length,
                     bool fold, glob_state *advanced)
{
    glob_state stayed = 0, moved = 0;
    for (size_t i = 0; i < glob->count; i++) {
        if (!(state >> i & 1))
            continue;
        if (glob_part_is_deep(glob->parts[i]))
            stayed |= state_at(glob, i);
        else if (glob_part_matches(glob->parts[i], name, length, fold))
            moved |= state_at(glob, i + 1);
    }
    if (advanced)
        *advanced = moved;
    return stayed | moved;
}
