/* The init's side of launcher/linux/confine.h. It lasts as long as the init. The three calls come
 * in this order, and the init has one thread until lockdown_serve. */
#pragma once

#include "policy/core/record.h"

/* In the init, before the fork. The cursor, its bytes and the sink must last; the sink must be safe
 * to call from any thread. On return the init holds no capability. */
struct lockdown *lockdown_prepare(struct cursor *encoded, const struct sink *sink,
                                  struct error *error);
/* In the child, as the last step before it closes the init's descriptors and calls exec. */
bool lockdown_enter(struct lockdown *lockdown, struct error *error) MUST_USE;
/* In the init, straight after the fork and before waiting for anything from the child, whose exec
 * may need an answer. It starts the command judge, and serves notifications on threads of its own.
 * From here on the init is under its allow-list filter, so it can neither fork nor exec. A refused
 * call is reported on `channel`. */
bool lockdown_serve(struct lockdown *lockdown, int channel, struct error *error) MUST_USE;
/* Whether the plan asks for a mask keeper. */
bool lockdown_keeps_masks(const struct lockdown *lockdown);
/* How many tasks count against RLIMIT_NPROC beside the command's: the init, its broker thread and
 * any judge. */
unsigned lockdown_tasks(const struct lockdown *lockdown);
/* For the init's main loop, which does a part of the broker's work. */
struct broker *lockdown_broker(struct lockdown *lockdown);
