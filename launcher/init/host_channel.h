/* What the init tells the host. Safe from any thread, and from the child before its exec. */
#pragma once

#include "policy/core/record.h"

/* Makes `sink` send its records and notes on the channel, which must last. A record that has a
 * `pid` is given its program's name. */
void host_channel_attach(struct sink *sink, int *channel);
/* In a named sandbox, makes an attached sink add the ID of each record's command. */
void host_channel_name_commands(struct sink *sink);
/* Says why the command didn't run, and ends the process with `status`. */
_Noreturn void host_channel_fail(int channel, int status, const struct error *error);
