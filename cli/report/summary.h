/* What picket says when a run is over: what was denied, by which rule, and the command that allows
 * it. Each function adds whole, printable lines, or none if it has nothing to say. `program` is the
 * name that picket was called by. */
#pragma once

#include "cli/report/denial_counts.h"

/* The full account, for a run that failed. */
void summary_describe(const struct denial_counts *counts, const struct ruleset *ruleset,
                      const char *program, struct buffer *out);
/* A line or two on the alarming denials, for a run that succeeded. */
void summary_describe_briefly(const struct denial_counts *counts, const struct ruleset *ruleset,
                              const char *program, struct buffer *out);
/* After a `picket allow`, says what a run with -t must change to get the grant. */
void summary_explain_template(const struct ruleset *ruleset, struct buffer *out);
