/* The sandbox's two Landlock rulesets. The init's limits the broker to the granted paths. The
 * command's is nested inside it, and leaves writable only the sandbox's private folders and
 * writable mounts. Without Landlock each function does nothing. */
#pragma once

#include "base/error.h"
#include "launcher/init/protocol/lockdown_plan.h"
#include <stdint.h>

struct landlock_rules {
    int broker, command; /* rulesets, or -1 */
    uint64_t writes;     /* the rights to write that this ABI knows */
    bool available;
};

/* `flags` are of enum lockdown_flag. */
bool landlock_rules_open(struct landlock_rules *landlock, unsigned abi, unsigned flags,
                         struct error *error) MUST_USE;
/* Carries out one of the STEP_LET steps. A path that doesn't exist is skipped. */
bool landlock_rules_add(const struct landlock_rules *landlock, enum lockdown_step step, int root,
                        const char *path, struct error *error) MUST_USE;
/* Confines the calling thread, and closes the ruleset. */
bool landlock_rules_enter(int *ruleset, struct error *error) MUST_USE;
/* Enters the command's ruleset, and one more that allows no write anywhere. */
bool landlock_rules_enter_read_only(struct landlock_rules *landlock, struct error *error) MUST_USE;
