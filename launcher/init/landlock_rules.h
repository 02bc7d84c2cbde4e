/* Landlock rulesets. The init's own holds the broker to the grants; the command's, inside it,
 * leaves only the sandbox's own places writable. Without Landlock each function does nothing. */
#pragma once

#include "base/error.h"
#include "launcher/init/protocol/lockdown_plan.h"
#include <stdint.h>

struct landlock_rules {
    int broker, command; /* rulesets, or -1 */
    uint64_t writes;     /* the rights to write that this ABI knows */
};

/* `flags` are of enum lockdown_flag. */
bool landlock_rules_open(struct landlock_rules *landlock, unsigned abi, unsigned flags,
                         struct error *error) MUST_USE;
/* Carries out one of the STEP_LET steps. A path that is not there is passed over. */
bool landlock_rules_add(const struct landlock_rules *landlock, enum lockdown_step step, int root,
                        const char *path, struct error *error) MUST_USE;
/* Confines the calling thread, and closes the ruleset. */
bool landlock_rules_enter(int *ruleset, struct error *error) MUST_USE;
