/* Changes to a vector of NAME=value. Uses libc alone, for the sandbox's init. */
#pragma once

#include "base/strvec.h"

/* Among the changes, NAME=value replaces every entry of that name; a bare NAME removes them. */
void variables_apply_all(struct strvec *environment, const struct strvec *changes);
