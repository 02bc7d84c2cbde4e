/* The part of the tracer that depends on the processor. */
#pragma once

#include <sys/types.h>

/* For a tracee that is stopped at a signal. If the signal interrupted a trapped call, which would
 * not have waited outside the sandbox, makes the kernel restart it once the handler returns. */
void interrupted_call_restart(pid_t thread);
