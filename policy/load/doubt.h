/* Spots entries that are well formed but can't be what their author meant: shell syntax in a path,
 * and what pasting from a web page or a word processor does to a deny. */
#pragma once

#include "policy/core/field.h"

/* Returns a static reason, or NULL. It looks at the filesystem only for a suspect path, which is
 * taken at its word if it exists. */
const char *doubt_about(const struct field *field, const char *text, const struct context *context);
