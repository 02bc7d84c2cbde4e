/* Files that a policy names. */
#pragma once

#include "policy/core/policy.h"

/* Makes a path from a policy absolute. It is relative to the file that holds it. */
bool rule_path(const struct rule *rule, const struct context *context, char out[PATH_MAX],
               struct error *error) MUST_USE;
/* Whether a client's `policy` is a path, rather than a template. */
bool rule_names_file(const struct rule *rule);
