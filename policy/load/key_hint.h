/* Guesses what an unknown key of a policy was meant to be. */
#pragma once

#include "policy/core/field.h"

/* Appends "; did you mean ...?" or the like, or nothing. A NULL section is the top level. */
void key_hint(const struct field *section, const char *key, struct buffer *out);
