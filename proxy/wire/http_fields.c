#include "proxy/wire/http_fields.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

void http_fields_free(struct http_fields *fields)
{
    for (size_t i = 0; i < fields->count; i++)
        free(fields->items[i].name);
    free(fields->items);
    *fields = (struct http_fields){0};
}

const char *http_fields_get(const struct http_fields *fields, const char *name)
{
    for (size_t i = 0; i < fields->count; i++)
        if (strcasecmp(fields->items[i].name, name) == 0)
            return fields->items[i].value;
    return NULL;
}

static bool make_field(struct http_owned_field *field, struct span name, struct span value)
{
    if (!http_is_token(name) || !http_is_text(value))
        return false;
    char *text = malloc(name.size + value.size + 2);
    if (!text)
        return false;
    char *copy = text + name.size + 1;
    memcpy(text, name.at, name.size);
    text[name.size] = '\0';
    if (value.size)
        memcpy(copy, value.at, value.size);
    copy[value.size] = '\0';
    *field = (struct http_owned_field){text, copy};
    return true;
}

static bool make_room(struct http_fields *fields)
{
    if (fields->count < fields->capacity)
        return true;
    size_t capacity = fields->capacity ? 2 * fields->capacity : 16;
    struct http_owned_field *items = realloc(fields->items, capacity * sizeof *items);
    if (!items)
        return false;
    fields->items = items;
    fields->capacity = capacity;
    return true;
}

void http_fields_add(struct http_fields *fields, struct span name, struct span value)
{
    if (make_room(fields) && make_field(&fields->items[fields->count], name, value))
        fields->count++;
    else
        fields->failed = true;
}

void http_fields_remove_at(struct http_fields *fields, size_t index)
{
    free(fields->items[index].name);
    fields->count--;
    memmove(&fields->items[index], &fields->items[index + 1],
            (fields->count - index) * sizeof *fields->items);
}

static void remove_before(struct http_fields *fields, const char *name, size_t end)
{
    for (size_t i = end; i-- > 0;)
        if (strcasecmp(fields->items[i].name, name) == 0)
            http_fields_remove_at(fields, i);
}

void http_fields_remove(struct http_fields *fields, const char *name)
{
    remove_before(fields, name, fields->count);
}

/* It adds first, because `value` may point into a field that is about to go. */
void http_fields_set(struct http_fields *fields, const char *name, const char *value)
{
    size_t end = fields->count;
    http_fields_add(fields, span_of(name), span_of(value));
    if (fields->count > end)
        remove_before(fields, fields->items[end].name, end);
}

void http_fields_replace_at(struct http_fields *fields, size_t index, struct span value)
{
    char *old = fields->items[index].name;
    if (make_field(&fields->items[index], span_of(old), value))
        free(old);
    else
        fields->failed = true;
}
