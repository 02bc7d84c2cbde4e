/* The two files from which each process of picket-ssh starts, as launcher/linux/gateway/protocol.h
 * lists them. The caller owns the descriptor, which is -1 after a failure. */
#pragma once

#include "base/strvec.h"
#include "policy/ruleset.h"

int gateway_rules_file(const struct ruleset *ruleset, bool strict, struct error *error);
/* The user's environment, without what leads to a place where the sandbox could put code. */
int gateway_environment_file(const struct ruleset *ruleset, struct error *error);
/* Adds as much of one `NAME=VALUE` as that file would keep. */
void gateway_add_variable(const struct ruleset *ruleset, const char *entry, struct strvec *out);
