/* Opens that have to wait: for a FIFO's reader, or for the holder of a lease.
 *
 * The init's main thread retries them, ever less often. A blocking open would take a thread, which
 * counts against the command's limit on processes, and it would outlive a killed caller and delay a
 * live one's signals. All the writers of a FIFO are opened before any is answered, as the kernel
 * does, or the reader would see end-of-file after the first. Safe to use from any thread. */
#pragma once

#include "launcher/init/broker/opening.h"
#include <pthread.h>

struct waiting_opens {
    pthread_mutex_t lock;
    struct waited_file *files;
    uint64_t newest_ms, due_ms; /* when a call last began to wait, and when to retry */
};

/* Takes `file`, an O_PATH descriptor. Returns the handler's result. */
int waiting_opens_add(const struct notification *call, int file, const struct opening *opening)
    MUST_USE;
/* Retries at once. Call it before handing out a FIFO, so that no writer overtakes those waiting. */
void waiting_opens_retry(struct waiting_opens *waiting);
/* Retries if it is time to. Returns the milliseconds until the next time, or -1 if nothing waits.
 */
int waiting_opens_tick(struct waiting_opens *waiting);
