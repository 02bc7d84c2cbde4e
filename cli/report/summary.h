/* What to say after a run that failed: what was denied, by which rule, and what to type. */
#pragma once

#include "cli/report/tally.h"

/* Adds whole, printable lines; none if nothing was denied. */
void summary_describe(const struct tally *tally, const struct ruleset *ruleset, const char *program,
                      struct buffer *out);
