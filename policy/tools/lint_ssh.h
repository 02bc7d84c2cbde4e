/* The part of `config lint` for the gateway's fields and the git section. */
#pragma once

#include "policy/ruleset.h"

/* As lint_ruleset. */
bool lint_ssh(const struct ruleset *ruleset, struct rule_list *findings, struct arena *arena)
    MUST_USE;
