/* Shares the resolved mounts between bubblewrap and the init (launcher/init/late_mounts.h).
 *
 * Where the init may mount, it makes the masks, what is shown again inside a hidden folder, and the
 * grants if there are many. bubblewrap makes every other kind of mount, and any mount that holds
 * one of its own, which the init's would cover. */
#pragma once

#include "base/buffer.h"
#include "launcher/init/protocol/lockdown_plan.h"
#include "launcher/linux/mount_args.h"

/* `args` comes with the options for the files that picket supplies, and gets the mounts in front of
 * them. The init's share is added to `steps`. `tmp_size` is as for mount_args_add. */
bool mount_plan_write(const struct mounts *mounts, const char *cwd, uint64_t tmp_size,
                      struct mount_args *args, struct buffer *steps, struct error *error) MUST_USE;
void mount_plan_add_step(struct buffer *steps, enum lockdown_step step, const char *path);
