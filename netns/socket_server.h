/* The init's end of the bridge: it makes sockets in the sandbox's network and hands them to the
 * host. Uses libc alone. */
#pragma once

#include "base/error.h"
#include "base/strvec.h"

/* Answers the socket requests that have already arrived, without blocking. Calling it is optional:
 * it lets the host configure those sockets while the init does other work before
 * socket_server_set_up. */
bool socket_server_begin(int channel, struct error *error) MUST_USE;
/* Returns once the command can use the network. Adds the proxy variables to `variables`, as
 * NAME=value; a bare NAME is one to remove. */
bool socket_server_set_up(int channel, struct strvec *variables, struct error *error) MUST_USE;
/* Answers the host when the channel is readable, without blocking. False once it has closed. */
bool socket_server_serve(int channel) MUST_USE;
