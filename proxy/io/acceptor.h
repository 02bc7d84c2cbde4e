/* Accepts connections on a listening socket. When descriptors run out, it pauses instead of
 * spinning. It owns the socket, even when acceptor_new fails. */
#pragma once

#include "base/error.h"
#include <sys/socket.h>

struct event_base;

/* The callee owns `fd`, which is non-blocking and closes on exec. It may free the acceptor. */
typedef void acceptor_callback(void *argument, int fd, const struct sockaddr *peer);

struct acceptor *acceptor_new(struct event_base *base, int listener, acceptor_callback *callback,
                              void *argument, struct error *error);
/* While it is held, connections wait in the socket's backlog. The callback may call this. */
void acceptor_hold(struct acceptor *acceptor, bool held);
void acceptor_free(struct acceptor *acceptor);
