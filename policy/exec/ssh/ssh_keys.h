/* What gateway mode takes from the sandbox, whatever else the policy says. Keys, agents and control
 * sockets are hidden. What the ssh outside obeys or runs can't be written. */
#pragma once

#include "policy/fs/fs_rules.h"

/* Adds those rules to a sorted set, and sorts it again. It reads ssh's configuration, and fails if
 * that can't be followed. */
bool ssh_keys_protect(struct fs_rules *rules, const struct policy *policy,
                      const struct context *context, struct error *error) MUST_USE;
