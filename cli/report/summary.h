/* The summary after a failed run: what was denied, by which rule, and the command that allows
 * it. */
#pragma once

#include "cli/report/denial_counts.h"

/* Adds whole, printable lines; none if nothing was denied. */
void summary_describe(const struct denial_counts *counts, const struct ruleset *ruleset,
                      const char *program, struct buffer *out);
