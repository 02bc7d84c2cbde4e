/* Checks what a policy says for a field against the field's type and syntax. */
#pragma once

#include "policy/core/field.h"

/* Validates a string or one entry of a list, and returns its normalized form, which `arena`
 * owns. */
const char *field_accept_text(const struct field *field, const char *text, struct arena *arena,
                              struct error *error);
/* Likewise for a number or a size. */
bool field_accept_number(const struct field *field, const char *text, uint64_t *value,
                         struct error *error) MUST_USE;
