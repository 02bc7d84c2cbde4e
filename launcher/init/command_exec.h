/* The last steps of the process that becomes a command, in a plain run or a named sandbox. */
#pragma once

#include "launcher/init/protocol/launch.h"

struct command_start {
    char **arguments, **environment;
    struct launch_limits limits;
    unsigned own_tasks; /* picket's, which count against RLIMIT_NPROC too */
    uint64_t ignored_signals, blocked_signals;
};

/* Moves the caller into the cgroup whose cgroup.procs is `cgroup`, unless that is -1. */
bool command_exec_enter_cgroup(int cgroup, struct error *error) MUST_USE;
/* Sets the limits and the signals, and executes. Reports its start, or a failure, on `channel`. */
_Noreturn void command_exec(const struct command_start *command, int channel);
