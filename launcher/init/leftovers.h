/* Tells the user of background processes that the end of the command is about to kill. */
#pragma once

#include "policy/core/record.h"
#include <sys/types.h>

struct leftovers {
    const struct sink *sink;
    /* The members below start as zeros. */
    uint32_t listeners[256]; /* the inodes of listening TCP sockets */
    size_t listener_count;
    unsigned examined, waited_ms;
};

/* Sends a notice if the process is a TCP server, or a shell's background job. Helpers that their
 * parent merely didn't wait for, and processes that are already dying, are passed over. */
void leftovers_examine(struct leftovers *leftovers, pid_t pid);
