/* The processes of the sandbox other than the init, as /proc shows them. */
#pragma once

#include "launcher/init/protocol/supervisor.h"

/* Visits them in order of PID. Returns false if any visit does, or if /proc can't be read. */
bool proc_list_each(proc_visitor *visit, void *context);
/* Counts their threads, as a limit on processes does. */
uint64_t proc_list_count_tasks(void);
