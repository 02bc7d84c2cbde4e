/* Adds and removes the entries of `secrets` while a policy is merged. */
#pragma once

#include "policy/core/policy.h"

/* Checks that the secret's fields agree, and replaces any other of its name. The name is copied. */
bool secret_entry_add(struct policy *policy, struct policy_secret secret, struct error *error)
    MUST_USE;
/* Returns whether there was such a secret. */
bool secret_entry_remove(struct policy *policy, const char *name);
