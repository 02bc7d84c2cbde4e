/* The allow-list system-call filters of the init and its helper processes. The lists are in
 * launcher/init/generate/own_calls.c, and are compiled during the build.
 *
 * A call that is not on its process's list is never made. The process sends LAUNCH_FAILED, with the
 * call's number in the text, and exits. */
#pragma once

#include "base/error.h"

enum own_process {
    OWN_INIT,
    OWN_KEEPER,
    OWN_JUDGE,
    OWN_SSH_JUDGE, /* a judge that reads ssh's configuration */
    OWN_COUNT
};

/* Confines the calling thread, which must be the only one, and all that it starts later. It takes
 * over SIGSYS and unblocks it. A refused call is reported on `channel`. */
bool own_filter_enter(enum own_process process, int channel, struct error *error) MUST_USE;
