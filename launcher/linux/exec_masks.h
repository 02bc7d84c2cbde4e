/* Enforces the command rules where they can't be checked at exec, by hiding the files of the denied
 * programs. */
#pragma once

#include "launcher/linux/mounts.h"
#include "policy/core/record.h"
#include "policy/ruleset.h"

/* Adds to mounts that are not yet resolved. A program whose file also serves other commands can't
 * be hidden, which is reported to the sink as a fallback. */
bool exec_masks_add(const struct ruleset *ruleset, struct mounts *mounts, const struct sink *sink,
                    struct error *error) MUST_USE;
