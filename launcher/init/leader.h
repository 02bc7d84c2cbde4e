/* The parent of one command in a named sandbox, and the leader of its session.
 *
 * It does the command's job control for the picket that sent it. As a subreaper it adopts what the
 * command leaves in the background, and it exits with 0 once all of that has ended. If it ends in
 * any other way, the spawner kills what was below it. That is how a command is ended: when its
 * picket dies, or when it exits after that picket was told to terminate. */
#pragma once

#include "launcher/init/protocol/launch.h"
#include "netns/channel.h"

/* `request` is a SPAWN_COMMAND. `own_tasks` is as in struct command_start. Every signal must be
 * blocked, and the caller must hold no descriptor that the leader should not. */
_Noreturn void leader_main(const struct launch *launch, unsigned own_tasks,
                           struct message *request);
