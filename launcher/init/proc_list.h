/* The processes of the sandbox other than the init, as /proc shows them. */
#pragma once

#include "launcher/init/protocol/supervisor.h"

/* Visits them all, in the order of their ids. False if any visit was, or /proc can't be read. */
bool proc_list_each(proc_visitor *visit, void *context);
/* With their threads, as a limit on processes counts them. */
uint64_t proc_list_count_tasks(void);
