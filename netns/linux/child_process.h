/* The proxy's process, seen from its parent: starting it, the channels to it, and its end. Only
 * child_process_free waits for it, and not for long. */
#pragma once

#include "netns/linux/child_protocol.h"

struct event_base;

struct child_process_options {
    int program; /* an executable file */
    int sockets; /* the init's channel. The caller keeps both descriptors */
    /* Returning false has the child killed. A reply that isn't empty is sent back. */
    bool (*request)(void *argument, uint8_t type, struct cursor body, struct buffer *reply);
    /* Called once if the child ends without having said REQUEST_FAILED or REQUEST_FLUSHED, or ends
     * badly. `cause` is the rest of a sentence, such as "was killed by signal 9". */
    void (*lost)(void *argument, const char *cause);
    void *argument;
};

struct child_process *child_process_start(struct event_base *base,
                                          const struct child_process_options *options,
                                          struct error *error);
/* Queues a command of any size. If that fails, the child is killed, and so is lost. */
void child_process_send(struct child_process *child, enum child_command command,
                        const struct buffer *body);
/* Has the child close its connections, handles its last requests, and reaps it. */
void child_process_free(struct child_process *child);
