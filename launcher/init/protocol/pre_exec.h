/* The last steps of a process that is about to become the command, on any platform. Uses libc
 * alone, for the sandbox's init. */
#pragma once

#include "base/error.h"
#include <stdint.h>

/* These only ever lower a limit, and 0 leaves it as it is. The cause of a failure is in errno. */
bool pre_exec_limit(uint8_t resource, uint64_t soft, uint64_t hard) MUST_USE;
bool pre_exec_limits(uint64_t open_files, uint64_t cpu_seconds, uint64_t file_size) MUST_USE;
/* Bit n - 1 stands for signal n. */
void pre_exec_signals(uint64_t ignored_signals, uint64_t blocked_signals);
/* Explains the errno of a failed exec, and returns the matching exit status, 126 or 127. */
int pre_exec_explain_exec(const char *name, struct error *error);
