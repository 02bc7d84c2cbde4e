/* The table that `picket doctor` prints: a platform's own steps, then a trial run. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* A step leaves a detail or a cause on the first line of `found`, and any remedy on the rest. */
struct doctor_step {
    const char *name, *purpose;
    bool (*attempt)(void *context, struct error *found);
    bool required;
    bool builds_on_earlier;
    const char *remedy; /* for a step that doesn't give its own */
};

/* False if a step that every run needs has failed. */
bool doctor_run(const char *platform, const struct doctor_step *steps, size_t count, void *context,
                struct buffer *out);
