/* The keys of a policy that name no field: the directives, and misspellings. */
#pragma once

#include "base/buffer.h"
#include "policy/core/field.h"

/* Whether it is `extends`, `remove` or `always`, in any letter case. */
bool key_is_directive(const char *key);
/* Whether `key` looks like a misspelling of `candidate`. */
bool key_is_near(const char *key, const char *candidate);
/* Appends "; did you mean ...?", or else the section's keys. A NULL section is the top level. */
void key_hint(const struct field *section, const char *key, struct buffer *out);
