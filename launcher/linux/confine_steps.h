/* What the steps of confine_new share. They run in the order below, and confine.c then writes the
 * instructions for bubblewrap and the init. */
#pragma once

#include "launcher/init/protocol/lockdown_plan.h"
#include "launcher/linux/confine.h"
#include "launcher/linux/enforcement.h"
#include "launcher/linux/kernel.h"
#include "launcher/linux/mount_plan.h"
#include "launcher/linux/snapshot_file.h"

struct confine {
    const struct ruleset *ruleset;
    struct confine_options options;
    const struct sink *sink;
    struct kernel kernel;
    struct enforcement chosen;
    unsigned flags;         /* of enum lockdown_flag */
    struct fs_rules *rules; /* the ruleset's, plus rules for the targets of symlinks on disk */
    struct mounts mounts;
    bool private_run;
    int host_root;
    struct snapshot_file snapshot;
    struct buffer steps, history;
    struct confine_handoff handoff;
};

static inline void confine_add_step(struct confine *confine, enum lockdown_step step,
                                    const char *path)
{
    mount_plan_add_step(&confine->steps, step, path);
}

/* Chooses the mechanisms for writes, the history and exec, and warns of each fallback. */
bool confine_choose(struct confine *confine, struct error *error) MUST_USE;
/* Decides what the sandbox sees, and leaves that in `mounts`. */
bool confine_build_view(struct confine *confine, struct error *error) MUST_USE;
/* The part of confine_build_view that cuts off the host's Unix sockets. It can add rules. */
bool confine_restrict_sockets(struct confine *confine, struct error *error) MUST_USE;
