/* The entries of a policy's `secrets`, as they are declared. None holds a value. */
#pragma once

#include "base/buffer.h"
#include "policy/core/policy.h"

/* NULL if the policy has no secret of that name. */
const struct policy_secret *policy_find_secret(const struct policy *policy, const char *name);
/* Whether both have the same sources, hosts and headers, and name the same files. */
bool policy_secrets_equal(const struct policy_secret *one, const struct policy_secret *other);
/* Appends where the value comes from and where it goes, to follow the secret's name. */
void policy_secret_describe(const struct policy_secret *secret, struct buffer *out);
