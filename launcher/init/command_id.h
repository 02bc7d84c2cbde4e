/* Finds the joined command that a process of a named sandbox belongs to. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns the ancestor of the process or thread that is a child of the spawner, which for a running
 * command is its leader. Returns 0 if there is none or the process has gone, and -1 if /proc can't
 * be read. Safe from any thread. */
pid_t command_id_of(pid_t pid);

typedef void command_process_visitor(void *context, pid_t pid, pid_t id);

/* Visits each process that has an ID, leaders included. False if some may have been missed. */
bool command_id_visit_all(command_process_visitor *visit, void *context);
