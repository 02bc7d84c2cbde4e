/* The init's child, from the fork to the exec. */
#pragma once

#include "launcher/init/lockdown.h"
#include "launcher/init/protocol/launch.h"

/* Joins the cgroup and the process group, enters the lockdown, sets the limits and executes the
 * command. A failure is reported to the host on `channel`. */
_Noreturn void command_exec_in_sandbox(const struct launch *launch, struct lockdown *lockdown,
                                       int channel);
