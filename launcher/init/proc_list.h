/* The processes of the sandbox other than the init, as /proc shows them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Visits them all, in the order of their ids. False if any visit was, or /proc can't be read. */
bool proc_list_each(bool (*visit)(void *context, pid_t pid), void *context);
/* The letter that ps shows; X for a process that has gone. */
char proc_list_state(pid_t pid);
/* With their threads, as a limit on processes counts them. */
uint64_t proc_list_count_tasks(void);
