/* picket itself dials a parent or upstream proxy and sends it a password, outside the sandbox. A
 * project's policy must not use that to get around a managed or `always` deny. */
#pragma once

#include "policy/core/policy.h"

/* Fails if a project names a proxy that such a deny covers, or a variable that one hides. */
bool project_proxy_check(const struct policy *policy, const struct context *context,
                         struct error *error) MUST_USE;
