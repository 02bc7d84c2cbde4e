/* The init's child, from the fork to the exec. */
#pragma once

#include "launcher/init/lockdown.h"
#include "launcher/init/protocol/launch.h"

/* Takes its place, its limits and its confinement, and executes the command. A failure goes to the
 * host on `channel`. */
_Noreturn void command_exec_in_sandbox(const struct launch *launch, struct lockdown *lockdown,
                                       int channel);
