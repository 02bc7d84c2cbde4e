/* Finds what a policy's author probably didn't mean: grants that are too wide, and rules that do
 * nothing. */
#pragma once

#include "policy/ruleset.h"

/* Adds whole messages, with file:line in them, which `arena` or the ruleset owns. False only when
 * memory runs out. */
bool lint_ruleset(const struct ruleset *ruleset, struct rule_list *findings, struct arena *arena)
    MUST_USE;
