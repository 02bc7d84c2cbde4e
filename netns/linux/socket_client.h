/* Requests sockets in the sandbox's network from the init, without ever blocking on it. Each socket
 * is checked to be of the kind that was requested. The client owns the channel, even when
 * socket_client_new fails. */
#pragma once

#include "base/error.h"
#include "netns/linux/protocol.h"

struct event_base;

/* The callee owns `fd`, which is non-blocking. Without a socket it is -1 and `code` is an errno:
 * ECANCELED if the sandbox has gone or the socket client is being freed. */
typedef void socket_client_callback(void *argument, int fd, int code);

struct socket_client *socket_client_new(struct event_base *base, int channel, struct error *error);
/* Cancels the requests that are left, so free it before whatever their callbacks use. */
void socket_client_free(struct socket_client *client);

/* If this succeeds, `callback` is called once, later. Requests are answered in order. */
bool socket_client_request(struct socket_client *client, enum socket_kind kind,
                           socket_client_callback *callback, void *argument, struct error *error)
    MUST_USE;
