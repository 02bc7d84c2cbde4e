/* Runs a command that does nothing, under a policy that exercises every mechanism. */
#pragma once

#include "base/error.h"
#include "base/strvec.h"

/* Adds to `warnings` each fallback that the run needed. */
bool selftest_run(struct strvec *warnings, struct error *error) MUST_USE;
