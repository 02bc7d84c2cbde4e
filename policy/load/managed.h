/* Enforces the managed policy, or the user's `always`, on top of any other. */
#pragma once

#include "policy/core/policy.h"

/* Applies `managed` to a policy that is otherwise complete, as each field's row in the table says,
 * and warns about what it overrides. The policy's arena must own the strings of both. Returns false
 * only if memory runs out. */
bool managed_impose(struct policy *policy, const struct policy *managed) MUST_USE;
