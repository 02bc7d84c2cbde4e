/* A field's value and its origins as bytes, for another process of the same picket. What is decoded
 * points into the cursor's bytes and the arena. A failure sets the cursor's `failed`. */
#pragma once

#include "base/cursor.h"
#include "policy/core/field.h"

/* A field that has members is written as nothing. */
void field_encode(const struct field *field, const void *value, struct buffer *out);
void field_decode(const struct field *field, void *holder, struct arena *arena, struct cursor *in);

void field_encode_rule(const struct rule *rule, struct buffer *out);
void field_decode_rule(struct rule *rule, struct cursor *in);
void field_encode_list(const struct rule_list *list, struct buffer *out);
void field_decode_list(struct rule_list *list, struct arena *arena, struct cursor *in);
