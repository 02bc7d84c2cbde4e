/* The managed policy's hold on every other. */
#pragma once

#include "policy/core/policy.h"

/* Lays `managed` over a policy that is otherwise complete, by the table's rule for each field, and
 * warns of what that overrides. The policy's arena must own the strings of both. False only when
 * memory runs out. */
bool managed_impose(struct policy *policy, const struct policy *managed) MUST_USE;
