/* The two files from which each process of picket-ssh starts, as launcher/linux/gateway/protocol.h
 * lists them. The caller owns the descriptor, which is -1 after a failure. */
#pragma once

#include "policy/ruleset.h"

int gateway_rules_file(const struct ruleset *ruleset, bool strict, struct error *error);
/* The user's environment, but with no folder on PATH into which the sandbox could put a program. */
int gateway_environment_file(const struct ruleset *ruleset, struct error *error);
