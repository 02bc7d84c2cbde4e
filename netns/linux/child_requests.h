/* All that the proxy's process can make its parent do. Nothing that it sends is trusted: it can
 * report and ask about the network only, so that it can't put a question about a file or a command
 * in front of the user. This does no I/O on the channel. The caller owns the struct. */
#pragma once

#include "base/table.h"
#include "netns/linux/child_protocol.h"
#include <sys/types.h>

struct child_requests {
    const struct sink *sink;
    pid_t root; /* an ancestor of the sandbox's processes, or 0 */
    void (*ready)(void *argument, uint16_t http_port, uint16_t socks_port);
    void (*failed)(void *argument, const struct error *error);
    void (*flushed)(void *argument, bool delivered);
    void (*answer)(void *argument, uint64_t question, bool allowed);
    void (*certified)(void *argument, const char *certificate);
    void *argument;
    struct table questions; /* that the user has not answered yet */
};

/* Returns false if the request breaks the protocol. A reply, if it has one, is put in `reply`. */
bool child_requests_handle(struct child_requests *requests, uint8_t type, struct cursor body,
                           struct buffer *reply) MUST_USE;
/* Withdraws the open questions, and frees what the struct holds. */
void child_requests_withdraw_all(struct child_requests *requests);
