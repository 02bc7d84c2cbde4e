/* Starts child processes that inherit none of picket's descriptors or signal handlers. */
#pragma once

#include "base/error.h"
#include <stddef.h>
#include <sys/types.h>

/* As fork, but the child has every signal blocked and none caught or ignored. */
pid_t child_fork(void);
/* Closes every descriptor above the standard streams, except those listed. */
bool child_close_others(const int *kept, size_t count) MUST_USE;
/* Returns the wait status, or 0 if something else has reaped the process. */
int child_reap(pid_t pid);

/* A system program that runs in its own process group, with an empty environment. */
struct system_tool {
    pid_t pid;
    int output; /* a pipe from its standard output and error */
};

bool tool_start(struct system_tool *tool, const char *const *arguments, struct error *error)
    MUST_USE;
/* Kills it if it is still running. */
void tool_end(struct system_tool *tool);
