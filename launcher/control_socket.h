/* The socket on which a running sandbox's picket takes requests from the user's other pickets.
 *
 * It is an abstract Unix socket, so it leaves nothing on disk and its name is free again as soon as
 * its process dies. Anybody on the host's network can reach such a socket or take its name, a
 * sandbox included. So before anything else is sent, each end checks that the other is the same
 * user, in the same user, PID and mount namespaces, which no sandboxed process is. A process ID may
 * have been reused by the time it is looked up, so each end also has the other echo a nonce, and
 * requires that the kernel names that very process as the sender. This works on every kernel.
 *
 * A connection then carries the messages of netns/channel.h. macOS has no control socket. */
#pragma once

#include "base/strvec.h"
#include "netns/channel.h"

/* How each such socket's name starts. */
#define CONTROL_SOCKET_PREFIX "picket/"

struct event_base;

/* The type of a connection's first message. What follows is up to the request's handler. */
enum control_request {
    CONTROL_JOIN,
    CONTROL_DESCRIBE,
    CONTROL_STOP,
    CONTROL_GRANT,
    CONTROL_REREAD,
    CONTROL_REQUEST_COUNT
};

/* `*connection` doesn't block. It is closed after the call, unless it is taken with fd_take. */
typedef void control_handler(void *argument, int *connection, struct message *request);

bool control_socket_is_supported(void);

/* Listens under `key`, which is at most 80 characters, or with NULL under a random one. If the key
 * is taken, error->code is EADDRINUSE. The server borrows the loop. */
struct control_server *control_server_new(struct event_base *base, const char *key,
                                          struct error *error);
/* A request that has no handler is answered by closing the connection. */
void control_server_handle(struct control_server *server, enum control_request request,
                           control_handler *handler, void *argument);
void control_server_free(struct control_server *server);

/* Lists the keys under which something listens for this user. Nothing has been verified yet. */
bool control_socket_list(struct strvec *keys, struct error *error) MUST_USE;
/* Returns a verified connection, which blocks for at most `timeout_seconds` at a time, or -1.
 * error->code is then ECONNREFUSED if nobody listens there or the listener has just gone, and EPERM
 * if one of the two ends is in a sandbox or belongs to another user. */
int control_socket_connect(const char *key, unsigned timeout_seconds, struct error *error);
/* The process at the other end of a connection, or -1. */
pid_t control_socket_peer(int connection);
