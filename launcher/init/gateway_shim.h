/* The sandbox's side of the SSH gateway: its sockets, and the shim that stands in for ssh. The shim
 * is a convenience and no guard. It runs as one of the command's processes. */
#pragma once

#include "launcher/init/protocol/launch.h"

/* In the init, before the lockdown: binds the launch's sockets, if it has any, and closes them. */
bool gateway_shim_listen(struct launch *launch, struct error *error) MUST_USE;
/* Takes ssh's arguments. It exits with the remote command's status, and returns only on failure. */
bool gateway_shim_run(char *const *arguments, struct error *error) MUST_USE;
