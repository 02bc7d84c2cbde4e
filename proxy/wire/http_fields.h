/* The header fields of a message, owned and editable, in the order in which they are sent. `{0}` is
 * an empty list. Names are compared without regard to case.
 *
 * An edit that fails sets `failed`, and such a message is never sent, so callers need not check.
 * It fails if memory runs out, if a name is not a token, or if a value holds a control character.
 * No edit can therefore split a field in two. */
#pragma once

#include "proxy/wire/http_head.h"

struct http_owned_field {
    char *name;        /* the allocation, which also holds the value */
    const char *value; /* valid until this field is changed or removed */
};

struct http_fields {
    struct http_owned_field *items;
    size_t count, capacity;
    bool failed;
};

void http_fields_free(struct http_fields *fields);

/* Returns the value of the first field of that name, or NULL. */
const char *http_fields_get(const struct http_fields *fields, const char *name);
void http_fields_add(struct http_fields *fields, struct span name, struct span value);
/* Replaces every field of that name with one. */
void http_fields_set(struct http_fields *fields, const char *name, const char *value);
void http_fields_remove(struct http_fields *fields, const char *name);
void http_fields_replace_at(struct http_fields *fields, size_t index, struct span value);
void http_fields_remove_at(struct http_fields *fields, size_t index);
