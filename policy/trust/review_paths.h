/* The trust review of the rules on paths. It compares compiled rules, so spellings, symlinks and
 * lookalikes make no difference. Where it can't show that one rule contains another, it reports. */
#pragma once

#include "policy/trust/findings.h"

void review_paths(const struct review *review);
