/* The broker's side of history: saves what a write is about to change, and refuses the write if
 * that fails. While it records, the broker makes one write at a time, so nothing can come between
 * the saving and the change.
 *
 * Each function does nothing in a run that is not recorded. Those that take a call return 0, or
 * else the handler's result. Each `parent` is a target's folder on the host. */
#pragma once

#include "launcher/history/linux/recorder.h"
#include "launcher/init/broker/target.h"

/* Reads launcher/history/plan.h's plan, whose bytes must last as long as the init. */
bool recording_start(struct broker *broker, struct cursor *plan, struct error *error) MUST_USE;
/* Makes a run of each command of a named sandbox. `command_of` is as command_id_of. */
void recording_split(struct broker *broker, pid_t (*command_of)(pid_t));
/* As broker_tick. It keeps the runs' leases, and ends those whose commands have gone. */
int recording_tick(struct broker *broker);
/* Call this once no process is left. The broker makes no write afterwards. */
void recording_end(struct broker *broker);

int recording_before(const struct notification *call, const struct target *target, int parent,
                     enum recorder_change change) MUST_USE;
/* For a rename, an exchange or a link, whichever the call is. */
int recording_before_move(const struct notification *call, const struct target *from,
                          int from_parent, const struct target *to, int to_parent) MUST_USE;
/* For a rename that the broker makes by copying the file and removing it. */
int recording_before_copy(const struct notification *call, const struct target *from,
                          int from_parent, const struct target *to, int to_parent,
                          enum recorder_change at_destination) MUST_USE;
/* Pass the result of a failed removal through this, and that of any rename, since one onto the file
 * itself succeeds and removes nothing. */
int recording_settle(const struct notification *call, int result) MUST_USE;
