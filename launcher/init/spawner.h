/* The init's child in a named sandbox, which starts each command that joins it.
 * launcher/init/protocol/spawn.h describes the whole.
 *
 * It lives under the commands' own lockdown, so it has no right that they lack, and since it is not
 * dumpable they can't reach into it. They can kill or stop it, which ends the sandbox. It enforces
 * limits.wallSeconds for each command, and kills every process that has lost its leader. */
#pragma once

#include "launcher/init/lockdown.h"
#include "launcher/init/protocol/launch.h"

/* Takes the place of the command, straight after the init's fork. `channel` is the init's, and
 * `own_tasks` is as in struct command_start. */
_Noreturn void spawner_main(const struct launch *launch, struct lockdown *lockdown,
                            unsigned own_tasks, int channel);
