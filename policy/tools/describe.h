/* Generates documentation from the table of fields. */
#pragma once

#include "base/buffer.h"

/* JSON Schema, draft 7, for editors. */
void describe_schema(struct buffer *out);
/* The reference in docs/reference/policy.md. */
void describe_markdown(struct buffer *out);
/* A manual page for section 5. */
void describe_manual(struct buffer *out);
