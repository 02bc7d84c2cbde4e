/* The trust review: what a project's policy gains over a baseline, which is the policy that would
 * govern without it. The review fails closed. Every field has a direction in which it loosens, and
 * every loosening is a finding unless it is known to be safe: writing in the project, what the
 * `code` and `install` templates grant, and ordinary public hosts. Flags are the user's own word,
 * and are never findings. */
#pragma once

#include "policy/trust/findings.h"

/* Adds to `findings`. The ruleset must have a project's policy. */
bool trust_review_run(const struct ruleset *ruleset, const struct policy *baseline,
                      struct trust_findings *findings, struct error *error) MUST_USE;
/* Adds the digests of the policy files of the project's clients. */
void trust_review_pin_clients(const struct ruleset *ruleset, struct trust_findings *findings);
