#include "launcher/init/protocol/ssh_gateway.h"

#include "base/ascii.h"
#include "netns/channel.h"

#define MAX_WORD 253

void gateway_request_encode(const struct gateway_request *request, struct buffer *out)
{
    buffer_add_string(out, request->host);
    buffer_add_string(out, request->user);
    buffer_add_string(out, request->command);
    buffer_add_string(out, request->terminal_type);
    buffer_add_u16(out, request->port);
    buffer_add_u16(out, request->connect_seconds);
    buffer_add_u16(out, request->rows);
    buffer_add_u16(out, request->columns);
    buffer_add_u32(out, request->flags);
}

static bool is_plain_word(const char *word, const char *alphabet)
{
    size_t length = strspn(word, alphabet);
    return length && length <= MAX_WORD && !word[length] && !strchr("-.+@", *word);
}

const char *gateway_request_decode(struct gateway_request *request, struct cursor in)
{
    request->host = cursor_string(&in);
    request->user = cursor_string(&in);
    request->command = cursor_string(&in);
    request->terminal_type = cursor_string(&in);
    request->port = cursor_u16(&in);
    request->connect_seconds = cursor_u16(&in);
    request->rows = cursor_u16(&in);
    request->columns = cursor_u16(&in);
    request->flags = cursor_u32(&in);
    if (in.failed || in.left || !request->host)
        return "the request to the gateway is malformed";
    if (!is_plain_word(request->host, ALPHANUMERIC "._-:"))
        return "a host's name may have only letters, digits and . _ - :, and no - or . first";
    if (request->user && !is_plain_word(request->user, ALPHANUMERIC "._-+@"))
        return "a user's name may have only letters, digits and . _ - + @, and no - or . first";
    if (request->terminal_type && !is_plain_word(request->terminal_type, ALPHANUMERIC "._-+"))
        request->terminal_type = NULL;
    /* To ssh, an empty command is a login. */
    if (request->command && !request->command[strspn(request->command, " \t\r\n")])
        request->command = NULL;
    if (!(request->flags & GATEWAY_REMOTE_TERMINAL))
        request->flags &= ~(unsigned)GATEWAY_LOCAL_TERMINAL;
    return NULL;
}

/* A client that has gone needs no answer. */
void gateway_send_exit(int connection, uint8_t status, const char *line)
{
    AUTO_BUFFER struct buffer body = {0};
    struct error ignored;
    buffer_add_u8(&body, status);
    buffer_add_string(&body, line);
    (void)!channel_send(connection, GATEWAY_EXIT, body.data, body.size, NULL, 0, &ignored);
}
