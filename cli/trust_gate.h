/* Stands between a project's policy that is new or changed and a run. */
#pragma once

#include "policy/ruleset.h"

enum trust_manner {
    TRUST_ASK,  /* on a terminal; elsewhere as TRUST_WARN */
    TRUST_WARN, /* in one line */
    TRUST_QUIET,
};

/* False if the user declines, or under requireTrust. Reads no file unless the policy is risky. */
bool trust_gate(const struct ruleset *ruleset, enum trust_manner manner, struct error *error)
    MUST_USE;
