/* The file that a learned policy goes to, and what it extends there. */
#pragma once

#include "base/buffer.h"
#include "policy/ruleset.h"

struct learn_output {
    char path[PATH_MAX];
    char extends[PATH_MAX]; /* "" for nothing */
    bool found_by_discovery;
};

/* `output` is NULL for the default file. `ruleset` is the policy that the learned one builds on. */
bool learn_output_choose(struct learn_output *out, const struct ruleset *ruleset,
                         const char *output, struct error *error) MUST_USE;
/* Refuses to replace anything but an earlier learned policy, of which a backup is kept. */
bool learn_output_write(const struct learn_output *out, const struct buffer *text,
                        struct error *error) MUST_USE;
