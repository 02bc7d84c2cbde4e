/* The stages of confine_new, which share this state. */
#pragma once

#include "launcher/init/protocol/lockdown_plan.h"
#include "launcher/linux/confine.h"
#include "launcher/linux/kernel.h"
#include "launcher/linux/mounts.h"

#define RUNTIME_FOLDER "/dev/shm/runtime"

struct confine {
    const struct ruleset *ruleset;
    struct confine_options options;
    const struct sink *sink;
    struct kernel kernel;
    unsigned flags;         /* of enum lockdown_flag */
    struct fs_rules *rules; /* the ruleset's, and those for the targets of links found on disk */
    struct mounts mounts;
    bool private_run;
    int host_root;
    struct buffer steps;
    struct confine_handoff handoff;
};

/* Decides what the sandbox sees, and settles `mounts`. */
bool confine_plan_view(struct confine *confine, struct error *error) MUST_USE;
/* Keeps the sandbox from the host's sockets. Comes before the mounts are settled. */
bool confine_plan_sockets(struct confine *confine, struct error *error) MUST_USE;
/* Turns the mounts into arguments for bubblewrap and steps for the init. */
bool confine_write_mounts(struct confine *confine, struct error *error) MUST_USE;
void confine_describe_mounts(const struct confine *confine, struct buffer *out);

void confine_add_step(struct confine *confine, enum lockdown_step step, const char *path);
/* Takes over a descriptor, to be inherited by bubblewrap. */
bool confine_pass_fd(struct confine *confine, int fd, struct error *error) MUST_USE;
