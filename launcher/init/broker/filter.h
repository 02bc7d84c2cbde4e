/* The command's system-call filter, which launcher/init/generate/filter.c makes. */
#pragma once

#include "base/error.h"
#include "launcher/init/broker/syscall_table.h"

/* `flags` are of enum lockdown_flag. *listener is -1 if the filter traps nothing. */
bool filter_enter(unsigned flags, int *listener, struct error *error) MUST_USE;
/* NULL for a call that is not in the table. */
const struct trap *filter_trap(uint32_t architecture, uint32_t number);
