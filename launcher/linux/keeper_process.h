/* The process of the mask keeper, which launcher/init/mask_keeper.h describes, as the host sees it.
 *
 * Starting and ending it takes most of a millisecond, so it starts a moment into the run, and a
 * command that is over by then needs none. It begins by checking every denied path, so an earlier
 * change is late but not missed. Under --strict it starts at once, and the command waits for it. */
#pragma once

#include "launcher/sandbox.h"

struct keeper_process_options {
    const struct sandbox *sandbox;
    int program; /* the init's; taken over, even on failure */
    int link;    /* the keeper's channel to the init; likewise */
};

/* If the keeper can't be started, the init is told on `link`, as it would be by the keeper. */
struct keeper_process *keeper_process_new(const struct keeper_process_options *options,
                                          struct error *error);
/* Call once the sandbox has ended. */
void keeper_process_free(struct keeper_process *keeper);
