/* --template and --settings replace the user's policy, and with it the user's denyRead. */
#pragma once

#include "policy/core/policy.h"

/* Adds one warning that names the entries of the user's denyRead which `policy` leaves readable.
 * Paths are compared as they are written, with no system call. False if memory ran out. */
bool dropped_warn(struct policy *policy, const struct policy *user, const struct context *context)
    MUST_USE;
