/* Mounts that the init makes itself, in a fraction of the time that bubblewrap takes for one. They
 * only take away from what bubblewrap set up, and need CAP_SYS_ADMIN. */
#pragma once

#include "base/error.h"
#include "launcher/init/protocol/lockdown_plan.h"

bool late_mounts_begin(struct error *error) MUST_USE;
/* A path that has gone since the host saw it is passed over. */
bool late_mount(enum lockdown_step step, const char *path, struct error *error) MUST_USE;
bool late_mounts_end(struct error *error) MUST_USE;
