/* Closes every descriptor that is not known to be needed, whoever left it open. */
#pragma once

#include "launcher/init/protocol/launch.h"

/* Keeps the standard streams, the channel and all that the launch names. */
bool close_fds_for_init(const struct launch *launch, int channel, struct error *error) MUST_USE;
/* Keeps one descriptor alone, and not even the standard streams. */
bool close_fds_except(int fd, struct error *error) MUST_USE;
/* Keeps the standard streams, those meant for the command and, until the exec, the channel. */
bool close_fds_for_command(const struct launch *launch, int channel, struct error *error) MUST_USE;
