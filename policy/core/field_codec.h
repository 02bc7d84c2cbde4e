/* A field's value and its origins as bytes, for another process of the same picket. What is decoded
 * points into the cursor's bytes and the arena. A failure sets the cursor's `failed`. */
#pragma once

#include "base/cursor.h"
#include "policy/core/field.h"

/* A field that has members is written as nothing. */
void field_encode(const struct field *field, const void *value, struct buffer *out);
void field_decode(const struct field *field, struct policy *policy, struct cursor *in);

void rule_list_encode(const struct rule_list *list, struct buffer *out);
void rule_list_decode(struct rule_list *list, struct arena *arena, struct cursor *in);
