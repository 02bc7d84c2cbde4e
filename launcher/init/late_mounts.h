/* The mounts that the init makes after bubblewrap has made its own. bubblewrap rereads the whole
 * mount table for each one, fails if a path has gone, and can't make a stand-in (stand_in.h).
 * launcher/linux/mount_plan.h says which mounts are left to the init. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* Carries out the plan's steps that are mounts, which takes CAP_SYS_ADMIN. It skips a path that has
 * gone since the host saw it. */
bool late_mounts_make(struct cursor steps, struct error *error) MUST_USE;
