/* The rules of the sandbox in which this process runs. */
#pragma once

#include "policy/ruleset.h"

/* Loads the rules that are enforced now, for the caller to free. `*ruleset` is NULL outside a
 * sandbox, and where the sandbox has no broker to ask. */
bool enclosing_ruleset(const struct context *context, struct ruleset **ruleset, struct error *error)
    MUST_USE;
