/* The folders that a run has in place of a private /tmp. The caller owns the struct. */
#pragma once

#include "base/error.h"
#include "base/strvec.h"
#include <limits.h>

struct scratch {
    char temporary[PATH_MAX], cache[PATH_MAX]; /* "" until made */
};

/* Also adds the variables that point at the folders. Call scratch_remove even after a failure. */
bool scratch_make(struct scratch *scratch, struct strvec *variables, struct error *error) MUST_USE;
/* Call once none of the run's processes is left. */
void scratch_remove(const struct scratch *scratch);
