/* The table that `picket doctor` prints: the platform's steps, the libraries and a trial run. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* One row of the table. `attempt` writes a detail, or the cause of its failure, on the first line
 * of `found`, and any remedy on the following lines. */
struct doctor_step {
    const char *name, *purpose;
    bool (*attempt)(void *context, struct error *found);
    bool required;
    bool builds_on_earlier;
    const char *remedy; /* for a step that doesn't give its own */
};

/* Appends the table to `out`. Returns false if a step that every run needs has failed. */
bool doctor_run(const char *platform, const struct doctor_step *steps, size_t count, void *context,
                struct buffer *out);
