/* Mounts that the init makes itself, which is much faster than having bubblewrap make them. They
 * only restrict what bubblewrap set up, and need CAP_SYS_ADMIN. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "launcher/init/protocol/lockdown_plan.h"

/* Carries out the steps that are mounts. It skips a path that has gone since the host saw it. */
bool late_mounts_make(struct cursor steps, struct error *error) MUST_USE;
