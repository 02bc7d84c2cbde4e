/* Acts on every process of a run. macOS has no PID namespace, so they are found by the tag in their
 * Seatbelt profile. The first three functions are members of struct supervisor_ops. */
#pragma once

#include "launcher/init/protocol/supervisor.h"

/* An empty list counts as a failure: the command's profile is not yet in force. */
bool proc_list_visit(const struct supervisor *supervisor, proc_visitor *visit, void *context);
/* Signals the whole sandbox even for a `pid` of 0, since that group holds other processes too. */
void proc_list_signal(const struct supervisor *supervisor, pid_t pid, int number);
bool proc_list_has_group(const struct supervisor *supervisor, pid_t group);
/* Returns once none is left, or after a few seconds. `command` is killed even if its profile is not
 * yet in force; pass 0 if it has been reaped. */
void proc_list_kill(const char *tag, pid_t command);
