/* In gateway mode, every grant of the ssh and git sections lends the user's keys. So a project's
 * policy needs trust for each, unless the baseline makes the same grant in the same mode. */
#pragma once

#include "policy/trust/findings.h"

void review_gateway(const struct review *review);
/* If either policy is in gateway mode, gives `policy` that mode, with only what `trusted` grants in
 * it and the denies of both. `policy` then borrows from `trusted`. False if memory ran out. */
bool gateway_withhold(struct policy *policy, const struct policy *trusted, bool *changed) MUST_USE;
