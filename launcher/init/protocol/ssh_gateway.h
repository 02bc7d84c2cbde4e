/* What the sandbox's `ssh` and the gateway say to each other. The sandbox has two Unix sockets,
 * which picket makes and the init binds: one for ssh, and one that stands for the agent.
 *
 * A client connects, and sends GATEWAY_REQUEST. If that is allowed it gets GATEWAY_STREAMS. The
 * last message is GATEWAY_EXIT. Closing the connection ends the session. Any program may be the
 * client, so the gateway trusts nothing in a request, and takes no descriptor from the sandbox. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "launcher/init/protocol/ssh_helper.h"

#define GATEWAY_SOCKET SSH_HELPER_FOLDER "/ssh-gateway"
#define GATEWAY_AGENT_SOCKET SSH_HELPER_FOLDER "/ssh-agent"
#define GATEWAY_FAILED 255 /* the exit status of an ssh that ran no command */

enum gateway_message {
    GATEWAY_REQUEST,
    GATEWAY_RESIZE,  /* nothing; the client has given the terminal a new size */
    GATEWAY_STREAMS, /* the client's ends of standard input, output and error */
    GATEWAY_EXIT,    /* the exit status as u8, and a line to show or NULL */
};

enum gateway_flag {
    GATEWAY_SUBSYSTEM = 1,
    GATEWAY_REMOTE_TERMINAL = 2,
    GATEWAY_LOCAL_TERMINAL = 4, /* input and output are then both a pseudo-terminal's master */
    GATEWAY_COMPRESS = 8,
    GATEWAY_QUIET = 16,
    GATEWAY_GIT_VERSION_2 = 32,
};

struct gateway_request {
    const char *host;
    const char *user, *command, *terminal_type; /* each may be NULL */
    uint16_t port, connect_seconds;             /* 0 if not given */
    uint16_t rows, columns;
    unsigned flags;
};

void gateway_request_encode(const struct gateway_request *request, struct buffer *out);
/* The strings point into the cursor's bytes. Returns why the request is refused, or NULL. The host
 * and the user reach the user's ProxyCommand, so they must keep to a strict alphabet. */
const char *gateway_request_decode(struct gateway_request *request, struct cursor in);
void gateway_send_exit(int connection, uint8_t status, const char *line);
