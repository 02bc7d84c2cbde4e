/* Prints a loaded policy. */
#pragma once

#include "policy/core/field.h"

/* As plain JSON with a final newline, and without its empty fields. */
void show_policy(const struct policy *policy, struct buffer *out);
/* Likewise, under an `extends` that may be NULL. */
void show_child_policy(const struct policy *policy, const char *extends, struct buffer *out);
/* A line for each source, parents first. */
void show_sources(const struct policy *policy, struct buffer *out);
