#include "netns/socket_server.h"

#include "base/fd.h"
#include "netns/channel.h"
#include "netns/linux/protocol.h"
#include <arpa/inet.h>
#include <errno.h>
#include <sys/socket.h>

static bool make_socket(int channel, struct message *request, struct error *error)
{
    const struct socket_shape *shape = socket_shape_of(cursor_u8(&request->body));
    if (request->type != BRIDGE_MAKE || request->body.failed || !shape)
        return fail(error, "the host sent a request that this init doesn't know");
    AUTO_FD int fd = fd_socket(shape->family, shape->type, shape->protocol);
    uint32_t code = fd < 0 ? htonl((uint32_t)errno) : 0;
    if (fd >= 0) {
        if (channel_send(channel, BRIDGE_SOCKET, &code, sizeof code, &fd, 1, error))
            return true;
        /* The user may have too many descriptors in flight. The host must still get an answer. */
        code = htonl((uint32_t)error->code);
    }
    return channel_send(channel, BRIDGE_SOCKET, &code, sizeof code, NULL, 0, error);
}

bool socket_server_begin(int channel, struct error *error)
{
    struct message message;
    uint8_t type;
    while (recv(channel, &type, 1, MSG_PEEK | MSG_DONTWAIT) == 1 && type == BRIDGE_MAKE) {
        if (channel_receive(channel, false, &message, error) != CHANNEL_MESSAGE ||
            !make_socket(channel, &message, error))
            return fail_within(error, "can't set up the sandbox's network");
    }
    return true;
}

bool socket_server_set_up(int channel, struct strvec *variables, struct error *error)
{
    struct message message;
    while (channel_receive(channel, true, &message, error) == CHANNEL_MESSAGE) {
        message_release(&message);
        if (message.type == BRIDGE_READY)
            return strvec_decode(variables, &message.body) ||
                   fail(error, "can't read the proxy variables");
        if (!make_socket(channel, &message, error))
            break;
    }
    return fail_within(error, "can't set up the sandbox's network");
}

bool socket_server_serve(int channel)
{
    struct message message;
    struct error error;
    /* Bounded, so that a flood of connections doesn't starve the init's other work. */
    for (int i = 0; i < BRIDGE_WINDOW; i++) {
        enum channel_status status = channel_receive(channel, false, &message, &error);
        if (status != CHANNEL_MESSAGE)
            return status == CHANNEL_EMPTY;
        message_release(&message);
        if (!make_socket(channel, &message, &error))
            return false;
    }
    return true;
}
