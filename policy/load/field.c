#include "policy/load/field.h"

#include "base/text.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define MAX_TEXT 32768
#define MAX_SIZE ((uint64_t)1 << 60)
#define MAX_FRACTION_DIGITS 3
#define SIZE_UNITS "KMGT"

const struct field *field_find(const char *name)
{
    for (size_t i = 0; i < policy_field_count; i++)
        if (strcmp(policy_fields[i].name, name) == 0)
            return &policy_fields[i];
    return NULL;
}

const struct field *field_next(const struct field *section, const struct field *previous)
{
    const struct field *after = previous ? previous : section;
    size_t prefix = section ? strlen(section->name) + 1 : 0;
    for (size_t i = after ? (size_t)(after - policy_fields) + 1 : 0; i < policy_field_count; i++) {
        const struct field *field = &policy_fields[i];
        if (section && !(text_starts(field->name, section->name) && field->name[prefix - 1] == '.'))
            break;
        if (!strchr(field->name + prefix, '.') && !(field->traits & TRAIT_FLAG_ONLY))
            return field;
    }
    return NULL;
}

const struct field *field_in_section(const struct field *section, const char *key)
{
    const struct field *field = field_next(section, NULL);
    while (field && strcasecmp(field_key(field), key) != 0)
        field = field_next(section, field);
    return field;
}

const char *field_key(const struct field *field)
{
    const char *dot = strrchr(field->name, '.');
    return dot ? dot + 1 : field->name;
}

bool field_has_members(const struct field *field)
{
    return field->type == FIELD_SECTION || field->type == FIELD_CLIENTS;
}

bool field_is_list(const struct field *field)
{
    return field->type == FIELD_LIST || field->type == FIELD_NUMBERS ||
           field->type == FIELD_VARIABLES;
}

void *field_slot(const struct field *field, void *holder)
{
    return (char *)holder + field->offset;
}

const void *field_value(const struct field *field, const void *holder)
{
    return (const char *)holder + field->offset;
}

static bool section_is_empty(const struct field *section, const void *holder)
{
    const struct field *field = field_next(section, NULL);
    while (field && field_is_empty(field, holder))
        field = field_next(section, field);
    return !field;
}

bool field_is_empty(const struct field *field, const void *holder)
{
    const void *value = field_value(field, holder);
    switch (field->type) {
    case FIELD_SECTION:
        return section_is_empty(field, holder);
    case FIELD_CLIENTS:
        return !((const struct policy_proxy *)value)->client_count;
    case FIELD_SWITCH:
        return !((const struct opt_bool *)value)->on;
    case FIELD_TRISTATE:
        return !((const struct opt_bool *)value)->set;
    case FIELD_TEXT:
        return !((const struct rule *)value)->text;
    case FIELD_NUMBER:
    case FIELD_SIZE:
        return !((const struct opt_u64 *)value)->value;
    default:
        return !((const struct rule_list *)value)->count;
    }
}

bool field_entry(const struct field *field, const void *holder, size_t index, struct rule *entry)
{
    if (field_has_members(field) || field_is_empty(field, holder))
        return false;
    const void *value = field_value(field, holder);
    const struct rule_list *list = value;
    switch (field->type) {
    case FIELD_SWITCH:
    case FIELD_TRISTATE:
        *entry = (struct rule){NULL, ((const struct opt_bool *)value)->origin};
        return index == 0;
    case FIELD_TEXT:
        *entry = *(const struct rule *)value;
        return index == 0;
    case FIELD_NUMBER:
    case FIELD_SIZE:
        *entry = (struct rule){NULL, ((const struct opt_u64 *)value)->origin};
        return index == 0;
    default:
        if (index < list->count)
            *entry = list->items[index];
        return index < list->count;
    }
}

static const char *keep(struct arena *arena, const char *text, size_t length, struct error *error)
{
    const char *copy = arena_text_n(arena, text, length);
    if (!copy)
        error_set(error, "out of memory");
    return copy;
}

static const char *accept_choice(const struct field *field, const char *text, struct arena *arena,
                                 struct error *error)
{
    AUTO_BUFFER struct buffer all = {0};
    for (const char *choice = field->choices; *choice;) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncasecmp(text, choice, length) == 0)
            return keep(arena, choice, length, error);
        buffer_printf(&all, "%s\"%.*s\"",
                      !all.size        ? ""
                      : choice[length] ? ", "
                                       : " or ",
                      (int)length, choice);
        choice += length + (choice[length] != '\0');
    }
    error_set(error, "\"%.100s\" is not one of its values; write %s", text, buffer_text(&all));
    return NULL;
}

static void plain_spaces(char *text)
{
    char *out = text;
    for (; *text; text++) {
        bool no_break = text_starts(text, "\u00a0");
        *out++ = (char)(no_break ? ' ' : *text);
        text += no_break;
    }
    *out = '\0';
}

static char *normal_form(const struct field *field, const char *text, struct arena *arena)
{
    size_t length = strlen(text);
    if (field->choices || (field->traits & (TRAIT_HOST | TRAIT_UPPER))) {
        for (; *text == ' ' || *text == '\t'; length--)
            text++;
        while (length && (text[length - 1] == ' ' || text[length - 1] == '\t'))
            length--;
    }
    char *copy = arena_text_n(arena, text, length);
    for (size_t i = 0; copy && (field->traits & TRAIT_UPPER) && i < length; i++)
        if (copy[i] >= 'a' && copy[i] <= 'z')
            copy[i] = (char)(copy[i] - 'a' + 'A');
    if (copy && (field->traits & TRAIT_WORDS))
        plain_spaces(copy);
    return copy;
}

const char *field_accept_text(const struct field *field, const char *text, struct arena *arena,
                              struct error *error)
{
    const char *kept = normal_form(field, text, arena);
    if (kept && field->choices)
        return accept_choice(field, kept, arena, error);
    if (!kept)
        error_set(error, "out of memory");
    else if (!*kept)
        error_set(error, "an entry is empty; delete it");
    else if (strlen(kept) > MAX_TEXT)
        error_set(error, "this is longer than the limit of %d bytes", MAX_TEXT);
    else if (!field->valid || field->valid(kept, error))
        return kept;
    return NULL;
}

/* K, KB and KiB all mean 1024 bytes. */
static bool size_shift(const char *unit, unsigned *shift)
{
    const char *letter = *unit ? strchr(SIZE_UNITS, *unit & ~0x20) : NULL;
    *shift = 0;
    if (letter && *letter) {
        *shift = 10 * (unsigned)(letter - SIZE_UNITS + 1);
        unit += 1 + (unit[1] == 'i');
    }
    return !*unit || strcasecmp(unit, "B") == 0;
}

static bool parse_size(const char *text, uint64_t *bytes)
{
    size_t digits = strspn(text, "0123456789");
    const char *fraction = text + digits + (text[digits] == '.');
    size_t places = strspn(fraction, "0123456789");
    const char *unit = fraction + places + strspn(fraction + places, " ");
    uint64_t whole, part = 0;
    unsigned shift;
    if (!size_shift(unit, &shift) || !text_number(text, digits, MAX_SIZE >> shift, &whole))
        return false;
    if (places && (!shift || places > MAX_FRACTION_DIGITS ||
                   !text_number(fraction, places, UINT64_MAX, &part)))
        return false;
    for (part <<= shift; places; places--)
        part /= 10;
    *bytes = (whole << shift) + part;
    return true;
}

bool field_accept_number(const struct field *field, const char *text, uint64_t *value,
                         struct error *error)
{
    if (field->type == FIELD_SIZE)
        return parse_size(text, value) ||
               fail(error, "\"%.100s\" is not a size; write bytes, or like \"512M\" or \"1.5G\"",
                    text);
    uint64_t least = field->type == FIELD_NUMBERS;
    size_t digits = strlen(text) - (text_ends(text, ".0") ? 2 : 0);
    return (text_number(text, digits, field->most, value) && *value >= least) ||
           fail(error, "%.100s is not a whole number from %" PRIu64 " to %" PRIu64, text, least,
                field->most);
}

void field_add_size(struct buffer *out, uint64_t bytes)
{
    size_t units = 0;
    for (; bytes && bytes % 1024 == 0 && units < strlen(SIZE_UNITS); units++)
        bytes /= 1024;
    buffer_printf(out, "%" PRIu64, bytes);
    if (units)
        buffer_add_char(out, SIZE_UNITS[units - 1]);
}
