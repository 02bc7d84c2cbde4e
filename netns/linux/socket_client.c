#include "netns/linux/socket_client.h"

#include "base/event.h"
#include "base/fd.h"
#include "netns/channel.h"
#include <errno.h>
#include <sys/socket.h>

#define MAX_WAITING 16384
#define MAX_ERRNO 4095

struct socket_request {
    struct socket_request *next;
    uint8_t kind;
    socket_client_callback *callback;
    void *argument;
};

struct socket_client {
    int channel; /* -1 once the sandbox has gone */
    struct event *readable;
    struct socket_request *first, *last;
    struct socket_request *unsent; /* the first request that is waiting for room in the window */
    size_t waiting, sent;
};

static void complete_first(struct socket_client *client, int fd, int code)
{
    struct socket_request request = *client->first;
    free(client->first);
    client->first = request.next;
    client->waiting--;
    request.callback(request.argument, fd, code);
}

static void hang_up(struct socket_client *client)
{
    if (client->readable)
        event_del(client->readable);
    fd_close(&client->channel);
    client->unsent = NULL;
    while (client->first)
        complete_first(client, -1, ECANCELED);
}

/* The requests that are pending are cancelled later, from the event loop. */
static void shut_down(struct socket_client *client)
{
    (void)shutdown(client->channel, SHUT_RDWR);
}

static void send_requests(struct socket_client *client)
{
    struct error error;
    while (client->unsent && client->sent < BRIDGE_WINDOW) {
        if (!channel_send(client->channel, BRIDGE_MAKE, &client->unsent->kind, 1, NULL, 0,
                          &error)) {
            shut_down(client);
            return;
        }
        client->unsent = client->unsent->next;
        client->sent++;
    }
}

static bool option_is(int fd, int option, int expected)
{
    int value;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 && value == expected;
}

/* Returns 0 if the message carries one socket of that kind, and otherwise an errno. */
static int check_answer(struct message *message, uint8_t kind)
{
    const struct socket_shape *shape = socket_shape_of(kind);
    uint32_t code = cursor_u32(&message->body);
    if (message->body.failed || code > MAX_ERRNO || message->fd_count > 1)
        return EPROTO;
    if (code || !message->fd_count)
        return code ? (int)code : EMFILE;
    int fd = message->fds[0];
    if (!option_is(fd, SO_DOMAIN, shape->family) || !option_is(fd, SO_TYPE, shape->type) ||
        !option_is(fd, SO_PROTOCOL, shape->protocol))
        return EPROTO;
    return fd_nonblocking(fd) ? 0 : errno;
}

static bool take_answer(struct socket_client *client, struct message *message)
{
    if (message->type != BRIDGE_SOCKET || !client->sent) {
        message_release(message);
        return false;
    }
    int code = check_answer(message, client->first->kind);
    int fd = code ? -1 : fd_take(&message->fds[0]);
    message_release(message);
    client->sent--;
    complete_first(client, fd, code);
    return true;
}

static void on_readable(evutil_socket_t channel, short what, void *argument)
{
    (void)what;
    struct socket_client *client = argument;
    struct message message;
    struct error error;
    for (int i = 0; i < BRIDGE_WINDOW; i++) {
        enum channel_status status = channel_receive(channel, false, &message, &error);
        if (status == CHANNEL_EMPTY)
            break;
        if (status != CHANNEL_MESSAGE || !take_answer(client, &message)) {
            hang_up(client);
            return;
        }
    }
    send_requests(client);
}

struct socket_client *socket_client_new(struct event_base *base, int channel, struct error *error)
{
    struct socket_client *client = allocate(sizeof *client, error);
    if (!client) {
        fd_close(&channel);
        return NULL;
    }
    client->channel = channel;
    client->readable = event_new(base, channel, EV_READ | EV_PERSIST, on_readable, client);
    if (!client->readable || !fd_nonblocking(channel) || event_add(client->readable, NULL) != 0) {
        error_set_errno(error, "can't watch the sandbox's channel");
        socket_client_free(client);
        return NULL;
    }
    return client;
}

void socket_client_free(struct socket_client *client)
{
    if (!client)
        return;
    hang_up(client);
    event_release(&client->readable);
    free(client);
}

bool socket_client_request(struct socket_client *client, enum socket_kind kind,
                           socket_client_callback *callback, void *argument, struct error *error)
{
    if (client->channel < 0)
        return fail(error, "the sandbox has ended");
    if (client->waiting == MAX_WAITING)
        return fail(error, "%d connections are waiting for the sandbox already", MAX_WAITING);
    struct socket_request *request = malloc(sizeof *request);
    if (!request)
        return fail_memory(error);
    *request = (struct socket_request){NULL, (uint8_t)kind, callback, argument};
    *(client->first ? &client->last->next : &client->first) = request;
    client->last = request;
    client->waiting++;
    if (!client->unsent)
        client->unsent = request;
    send_requests(client);
    return true;
}
