/* macOS has no namespaces by which to tell a sandboxed caller from the user. */
#include "launcher/control_socket.h"

#define UNSUPPORTED "a running sandbox can't be reached on macOS"

bool control_socket_is_supported(void)
{
    return false;
}

struct control_server *control_server_new(struct event_base *base, const char *key,
                                          struct error *error)
{
    (void)base, (void)key;
    error_set(error, UNSUPPORTED);
    return NULL;
}

void control_server_handle(struct control_server *server, enum control_request request,
                           control_handler *handler, void *argument)
{
    (void)server, (void)request, (void)handler, (void)argument;
}

void control_server_free(struct control_server *server)
{
    (void)server;
}

bool control_socket_list(struct strvec *keys, struct error *error)
{
    (void)keys, (void)error;
    return true;
}

int control_socket_connect(const char *key, unsigned timeout_seconds, struct error *error)
{
    (void)key, (void)timeout_seconds;
    error_set(error, UNSUPPORTED);
    return -1;
}

pid_t control_socket_peer(int connection)
{
    (void)connection;
    return -1;
}
