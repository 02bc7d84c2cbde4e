#include "policy/core/field.h"

#include "base/text.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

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
    return field->type == FIELD_SECTION || field->type == FIELD_CLIENTS ||
           field->type == FIELD_SECRETS;
}

bool field_is_list(const struct field *field)
{
    return field->type == FIELD_LIST || field->type == FIELD_NUMBERS ||
           field->type == FIELD_VARIABLES;
}

bool field_holds_hosts(const struct field *field)
{
    return field->syntax == SYNTAX_DOMAIN || field->syntax == SYNTAX_ADDRESS ||
           field->syntax == SYNTAX_SSH_HOST;
}

const struct field *field_section(const struct field *field)
{
    char name[64];
    int length = (int)(field_key(field) - field->name);
    return length && text_format(name, sizeof name, "%.*s", length - 1, field->name)
               ? field_find(name)
               : NULL;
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
    case FIELD_SECRETS:
        return !((const struct policy_secrets *)value)->count;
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

void field_add_size(struct buffer *out, uint64_t bytes)
{
    size_t units = 0;
    for (; bytes && bytes % 1024 == 0 && units < strlen(SIZE_UNITS); units++)
        bytes /= 1024;
    buffer_printf(out, "%" PRIu64, bytes);
    if (units)
        buffer_add_char(out, SIZE_UNITS[units - 1]);
}
