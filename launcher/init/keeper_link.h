/* The init's side of the mask keeper (mask_keeper.h). The init passes the keeper's warnings on to
 * the host, and ends the run if the keeper fails or dies. */
#pragma once

#include "launcher/init/protocol/launch.h"

/* Asks the host to start the keeper, and sets `link` to the channel to it. The keeper sets itself
 * up beside the command's start, except under --strict, where this waits for it. */
bool keeper_link_open(const struct launch *launch, int channel, int *link, struct error *error)
    MUST_USE;
/* Whether the keeper joins the user namespace of the init, and so counts against RLIMIT_NPROC. */
bool keeper_link_counts_as_task(void);
/* Handles one message, and closes `link` if the run goes on without a keeper. Returns false if the
 * run must end. */
bool keeper_link_serve(const struct launch *launch, int *link, struct error *error) MUST_USE;
