/* Decides whether filesystem.enforcement and allowNestedSandboxes take effect, and says what they
 * cost. Either makes grants writable mounts, so neither is obeyed where that would weaken a rule of
 * the managed policy or of `always`. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

struct enforcement {
    bool native_writes; /* filesystem.enforcement is "mounts" */
    bool nests;         /* allowNestedSandboxes */
};

/* Warns of a setting that it ignores. */
bool enforcement_choose(const struct ruleset *ruleset, const struct sink *sink,
                        struct enforcement *chosen, struct error *error) MUST_USE;
/* Appends what is given up, for `config plan`. */
void enforcement_describe(struct enforcement chosen, struct buffer *out);
