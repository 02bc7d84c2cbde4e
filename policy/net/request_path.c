#include "policy/net/request_path.h"

#include "base/ascii.h"
#include "base/text.h"
#include <string.h>

/* A path may hold no control characters, so in decoded text these can stand for other things. */
#define ENCODED_SLASH '\x01'
#define SCOPE_SLASH '\x02' /* the encoded slash in `@scope%2fname` */
#define WILDCARD '\x03'

/* The byte for which the %XX at `at` stands, or -1. */
static int escaped_byte(const char *at, const char *end)
{
    if (end - at < 3 || hex_digit(at[1]) < 0 || hex_digit(at[2]) < 0)
        return -1;
    return hex_digit(at[1]) << 4 | hex_digit(at[2]);
}

static bool is_slash(char c)
{
    return c == '/' || c == ENCODED_SLASH || c == SCOPE_SLASH;
}

/* Checks what only shows once the text is decoded. */
static const char *check_decoded(const char *path, const char *end)
{
    uint32_t code;
    for (const char *at = path; at < end;) {
        size_t length = (unsigned char)*at < 0x80 ? 1 : text_utf8(at, (size_t)(end - at), &code);
        if (!length)
            return "its path is not valid UTF-8";
        if (*at == '%' && escaped_byte(at, end) >= 0)
            return "its path is percent-encoded twice";
        if (is_slash(*at)) {
            /* Some servers drop `;parameters` or trailing spaces first, and then see a `..`. */
            const char *after = at + 1 + strspn(at + 1, ". ");
            bool blank = !*after || is_slash(*after) || *after == ';';
            if (blank && memchr(at + 1, '.', (size_t)(after - at - 1)))
                return "its path has a . or .. segment";
            if (blank && at[1])
                return "its path has an empty segment";
        }
        at += length;
    }
    return NULL;
}

static const char *decode_path(const char *text, size_t size, bool is_pattern, char *out)
{
    const char *end = text + size;
    char *next = out;
    bool in_scope = false;
    if (!size || *text != '/')
        return "its path doesn't start with a slash";
    if (size > REQUEST_PATH_MAX_BYTES)
        return "its path is longer than 8,192 bytes";
    for (const char *at = text; at < end; at++) {
        bool escaped = *at == '%';
        int byte = escaped ? escaped_byte(at, end) : (unsigned char)*at;
        if (byte < 0)
            return "its path has a % without two hex digits";
        if (byte < ' ' || byte == 0x7f)
            return "its path has a control character";
        if (byte == '\\' || *at == '#')
            return "its path has a backslash or a #";
        if (escaped && byte == '.')
            return "its path has an encoded dot";
        if (escaped && byte == '/')
            byte = in_scope ? SCOPE_SLASH : ENCODED_SLASH;
        else if (is_pattern && *at == '*')
            byte = WILDCARD;
        in_scope = !is_slash((char)byte) && (in_scope || (byte == '@' && next[-1] == '/'));
        *next++ = (char)byte;
        at += escaped ? 2 : 0;
    }
    *next = '\0';
    return check_decoded(out, next);
}

const char *request_path_decode(const char *text, size_t size, char out[REQUEST_PATH_MAX_BYTES + 1])
{
    const char *query = size ? memchr(text, '?', size) : NULL;
    return decode_path(text, query ? (size_t)(query - text) : size, false, out);
}

bool request_pattern_decode(const char *text, char out[REQUEST_PATH_MAX_BYTES + 1],
                            struct error *error)
{
    if (strlen(text) > REQUEST_PATTERN_MAX_BYTES)
        return fail(error, "its path is longer than %d bytes; use a wildcard",
                    REQUEST_PATTERN_MAX_BYTES);
    if (strchr(text, '?'))
        return fail(error, "the query is not matched; leave out the ? and what follows it");
    if (strpbrk(text, "{}"))
        return fail(error, "braces are not expanded; write a rule for each path, or * for any "
                           "segment");
    for (const char *at = text; (at = strstr(at, "**")); at += 2)
        if (at == text || at[-1] != '/' || (at[2] && at[2] != '/'))
            return fail(error, "** must be a whole segment, as in /a/**/b; within one, write *");
    const char *problem = decode_path(text, strlen(text), true, out);
    return !problem || fail(error, "%s, and such a request is always refused", problem);
}

bool request_path_has_encoded_slash(const char *path)
{
    return strchr(path, ENCODED_SLASH) != NULL;
}

/* One way in which a server may read a path. */
struct reading {
    const char *separators;
    bool drops_parameters;
    bool for_deny;
};

struct segment {
    const char *text; /* NULL after the last one */
    size_t size;
    const char *end; /* the separator or NUL that follows it */
};

static struct segment segment_after(const char *separator, const struct reading *reading)
{
    if (!*separator || (reading->for_deny && !separator[1]))
        return (struct segment){0};
    const char *text = separator + 1;
    size_t size = strcspn(text, reading->separators);
    const char *semicolon = reading->drops_parameters ? memchr(text, ';', size) : NULL;
    return (struct segment){text, semicolon ? (size_t)(semicolon - text) : size, text + size};
}

static bool bytes_match(char a, char b, const struct reading *reading)
{
    return a == b || (reading->for_deny && (a | 0x20) == (b | 0x20) && (a | 0x20) >= 'a' &&
                      (a | 0x20) <= 'z');
}

static bool segment_matches(struct segment pattern, struct segment name,
                            const struct reading *reading)
{
    size_t at = 0, after_star = 0, resume = 0;
    if (!name.size)
        return !pattern.size;
    /* To a server that leaves the slash encoded, the scope is not a segment of its own. */
    if (!reading->for_deny && *name.end == SCOPE_SLASH && *pattern.text != '@')
        return false;
    for (size_t i = 0; i < name.size;) {
        if (at < pattern.size && pattern.text[at] == WILDCARD) {
            after_star = ++at;
            resume = i;
        } else if (at < pattern.size && bytes_match(pattern.text[at], name.text[i], reading)) {
            at++;
            i++;
        } else if (after_star && (reading->for_deny || name.text[resume] != ENCODED_SLASH)) {
            at = after_star;
            i = ++resume;
        } else {
            return false;
        }
    }
    while (at < pattern.size && pattern.text[at] == WILDCARD)
        at++;
    return at == pattern.size;
}

static bool is_deep(struct segment pattern)
{
    return pattern.size == 2 && pattern.text[0] == WILDCARD && pattern.text[1] == WILDCARD;
}

/* After a mismatch only the last `**` takes another segment, so the time is at most the product of
 * the two lengths. */
static bool path_matches(const char *pattern, const char *path, const struct reading *reading)
{
    struct segment wanted = segment_after(pattern, reading), name = segment_after(path, reading);
    struct segment after_deep = {0}, resume = {0};
    while (name.text) {
        if (is_deep(wanted)) {
            wanted = after_deep = segment_after(wanted.end, reading);
            resume = name;
        } else if (wanted.text && segment_matches(wanted, name, reading)) {
            wanted = segment_after(wanted.end, reading);
            name = segment_after(name.end, reading);
        } else if (resume.text &&
                   (reading->for_deny ||
                    !memchr(resume.text, ENCODED_SLASH, (size_t)(resume.end - resume.text)))) {
            wanted = after_deep;
            name = resume = segment_after(resume.end, reading);
        } else {
            return false;
        }
    }
    while (is_deep(wanted))
        wanted = segment_after(wanted.end, reading);
    return !wanted.text;
}

bool request_pattern_allows(const char *pattern, const char *path)
{
    static const char separators[] = {'/', SCOPE_SLASH, '\0'};
    return path_matches(pattern, path, &(struct reading){separators}) &&
           (!strchr(path, ';') ||
            path_matches(pattern, path, &(struct reading){separators, .drops_parameters = true}));
}

bool request_pattern_denies(const char *pattern, const char *path)
{
    static const char slashes[] = {'/', SCOPE_SLASH, ENCODED_SLASH, '\0'};
    static const char scoped[] = {'/', SCOPE_SLASH, '\0'};
    static const char *const separators[] = {slashes, scoped, "/"};
    size_t readings = strpbrk(path, slashes + 1) ? COUNT_OF(separators) : 1;
    bool has_parameters = strchr(path, ';') != NULL;
    for (size_t i = 0; i < readings; i++)
        if (path_matches(pattern, path, &(struct reading){separators[i], false, true}) ||
            (has_parameters &&
             path_matches(pattern, path, &(struct reading){separators[i], true, true})))
            return true;
    return false;
}

void request_path_with_scopes(const char *path, char out[REQUEST_PATH_MAX_BYTES + 1])
{
    text_copy(out, REQUEST_PATH_MAX_BYTES + 1, path);
    while ((out = strchr(out, SCOPE_SLASH)))
        *out = '/';
}
