/* Stands between a project's policy that is new or changed and a run. */
#pragma once

#include "policy/plan.h"
#include "policy/record.h"

enum trust_manner {
    TRUST_ASK, /* on a terminal; elsewhere it warns in one line */
    TRUST_QUIET,
};

/* False if the user declines, or under requireTrust. Reads no file unless the policy is risky. */
bool trust_gate(const struct plan *plan, enum trust_manner manner, struct error *error) MUST_USE;
/* Never asks, and gives its warning to the sink. */
bool trust_gate_unattended(const struct plan *plan, const struct sink *sink, struct error *error)
    MUST_USE;
