/* Finds what a policy's author probably didn't mean: grants that are too wide, and rules that do
 * nothing. */
#pragma once

#include "policy/plan.h"

/* Adds whole messages, with file:line in them, which `arena` or the plan owns. False only when
 * memory runs out. */
bool lint_plan(const struct plan *plan, struct rule_list *findings, struct arena *arena) MUST_USE;
