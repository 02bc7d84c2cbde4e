/* Puts the flags that shape a sandbox into one form, so that two command lines can be compared. */
#pragma once

#include "cli/cli.h"

/* Adds "--flag" or "--flag=value" for each one that was given, sorted, with paths made absolute.
 * Every flag counts but those that are known to concern one command alone. */
bool policy_flags_list(const struct invocation *invocation, const struct context *context,
                       struct strvec *flags, struct error *error) MUST_USE;
