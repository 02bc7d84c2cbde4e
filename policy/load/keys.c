#include "policy/load/keys.h"

#include <string.h>
#include <strings.h>

#define KEY_SIZE 64
#define TOO_FAR KEY_SIZE

static const char *const directives[] = {"extends", "remove", "always"};

bool key_is_directive(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(directives); i++)
        if (strcasecmp(key, directives[i]) == 0)
            return true;
    return false;
}

/* Normalizes a key for comparison: lower case, no punctuation, and synonyms such as "blocked" and
 * "denied" replaced by one word. */
static void simplify(const char *key, char out[KEY_SIZE])
{
    static const char *const synonyms[][2] = {
        {"allowed", "allow"},   {"denied", "deny"},    {"blocked", "deny"},
        {"disallowed", "deny"}, {"disallow", "deny"},  {"block", "deny"},
        {"whitelist", "allow"}, {"blacklist", "deny"}, {"commands", "command"},
        {"environment", "env"},
    };
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(synonyms) && !length; i++) {
        if (strncasecmp(key, synonyms[i][0], strlen(synonyms[i][0])) == 0) {
            length = strlen(synonyms[i][1]);
            memcpy(out, synonyms[i][1], length);
            key += strlen(synonyms[i][0]);
        }
    }
    for (; *key && length < KEY_SIZE - 1; key++)
        if (!strchr("_- ", *key))
            out[length++] = (char)(*key >= 'A' && *key <= 'Z' ? *key | 0x20 : *key);
    out[length] = '\0';
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The Levenshtein distance, computed with a single row of the matrix. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t row[KEY_SIZE] = {0}, length = strlen(b);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t best = smaller(diagonal + (*a != b[j - 1]), smaller(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[length];
}

static size_t distance(const char *key, const char *candidate)
{
    char a[KEY_SIZE], b[KEY_SIZE];
    simplify(key, a);
    simplify(candidate, b);
    size_t edits = edit_distance(a, b);
    return edits <= (strlen(b) > 12 ? 3 : strlen(b) > 5 ? 2 : 1) ? edits : TOO_FAR;
}

bool key_is_near(const char *key, const char *candidate)
{
    return distance(key, candidate) != TOO_FAR;
}

/* If two fields are equally close, the one in the same section wins. */
static const struct field *nearest_field(const struct field *section, const char *key)
{
    const struct field *nearest = NULL;
    size_t best = (size_t)TOO_FAR * 2;
    for (size_t i = 0; i < policy_field_count; i++) {
        const struct field *field = &policy_fields[i];
        size_t score = 2 * smaller(distance(key, field_key(field)), distance(key, field->name)) +
                       (field_in_section(section, field_key(field)) != field);
        if (score < best && !(field->traits & TRAIT_FLAG_ONLY)) {
            best = score;
            nearest = field;
        }
    }
    return nearest;
}

static void list_keys(const struct field *section, struct buffer *out)
{
    buffer_printf(out, "; the keys %s are", section ? "here" : "at the top level");
    const char *separator = section ? " " : " extends, remove, always, ";
    for (const struct field *field = NULL; (field = field_next(section, field)); separator = ", ")
        buffer_printf(out, "%s%s", separator, field_key(field));
}

void key_hint(const struct field *section, const char *key, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(directives); i++) {
        if (key_is_near(key, directives[i])) {
            buffer_printf(out, "; did you mean \"%s\" at the top level?", directives[i]);
            return;
        }
    }
    const struct field *field = nearest_field(section, key);
    if (!field) {
        list_keys(section, out);
        return;
    }
    const char *meant = field_key(field);
    buffer_printf(out, "; did you mean \"%s\"", meant);
    if (field_in_section(section, meant) != field && meant == field->name)
        buffer_add_text(out, " at the top level");
    else if (field_in_section(section, meant) != field)
        buffer_printf(out, " inside \"%.*s\"", (int)(meant - field->name - 1), field->name);
    buffer_add_char(out, '?');
}
