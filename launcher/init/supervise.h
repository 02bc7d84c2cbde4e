/* The init's main loop. It reaps children, handles the host's requests and makes its sockets.
 * It also runs the broker's tracer and retries its waiting opens. */
#pragma once

#include "launcher/init/protocol/launch.h"
#include <sys/types.h>

struct broker;

/* Call just before the fork: a signal that came before it has not reached the command. */
void supervise_forget_signals(void);
/* Returns a signalfd for SIGCHLD that doesn't block, or -1. */
int supervise_open_children(void);
uint64_t supervise_threads_of(pid_t pid);
bool supervise_tmp_is_full(void);
/* Returns when the command has ended or the host has gone. Every signal must be blocked. */
bool supervise_command(const struct launch *launch, struct broker *broker, pid_t command,
                       int channel, int keeper, struct error *error) MUST_USE;
