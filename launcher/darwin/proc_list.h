/* Acts on every process of a run, which macOS keeps in no namespace. The caller owns the struct. */
#pragma once

#include "base/buffer.h"
#include <sys/types.h>

struct proc_list {
    const char *tag;
    pid_t command; /* counts even before its profile is in force; 0 once it has been reaped */
    struct buffer frozen; /* of pid_t, in the order in which they were stopped */
};

void proc_list_signal(const struct proc_list *procs, int number);
/* Returns once none is left, or they have had a few seconds. */
void proc_list_kill(const struct proc_list *procs);
/* Stops those that are running, and says whether there were none. */
bool proc_list_stop(struct proc_list *procs);
/* Repeats that until there are none. */
bool proc_list_freeze(struct proc_list *procs) MUST_USE;
void proc_list_thaw(struct proc_list *procs);
/* Whether one of them is in that process group. */
bool proc_list_in_group(const struct proc_list *procs, pid_t group);
