#include "proxy/wire/client_hello.h"

#include "base/buffer.h"
#include "base/cursor.h"

enum {
    MESSAGE_HEADER_SIZE = 4,
    RECORD_LIMIT = 16 << 10,
    EXTENSION_SERVER_NAME = 0,
    NAME_TYPE_HOST = 0,
};

static const char malformed[] = "its TLS ClientHello is malformed";
static const char too_large[] = "its TLS ClientHello is larger than 64 KiB";

static enum parse_status invalid_hello(struct client_hello *hello, const char *problem)
{
    hello->problem = problem;
    return PARSE_INVALID;
}

/* host_parse applies IDNA mapping to Unicode and a server would not, so the two could see different
 * names. */
static bool is_ascii(struct cursor text)
{
    while (text.left)
        if (cursor_u8(&text) >= 0x80)
            return false;
    return true;
}

/* Servers differ over which of two names counts, so there may be only one. */
static enum parse_status read_name(struct client_hello *hello, struct cursor extension)
{
    struct cursor list = cursor_slice(&extension, cursor_u16(&extension));
    uint8_t type = cursor_u8(&list);
    struct cursor name = cursor_slice(&list, cursor_u16(&list));
    if (name.failed || type != NAME_TYPE_HOST || extension.left)
        return invalid_hello(hello, malformed);
    if (hello->named || list.left)
        return invalid_hello(hello, "its TLS ClientHello names more than one server");
    struct error ignored;
    if (!is_ascii(name) || !host_parse(&hello->name, (const char *)name.at, name.left, &ignored))
        return invalid_hello(hello, "its TLS server name is not a host name");
    hello->named = true;
    return PARSE_DONE;
}

static enum parse_status read_message(struct client_hello *hello, struct cursor in)
{
    cursor_bytes(&in, MESSAGE_HEADER_SIZE + 2 + 32); /* header, version, random */
    cursor_bytes(&in, cursor_u8(&in));               /* session */
    cursor_bytes(&in, cursor_u16(&in));              /* cipher suites */
    cursor_bytes(&in, cursor_u8(&in));               /* compression methods */
    struct cursor extensions = cursor_slice(&in, in.left ? cursor_u16(&in) : 0);
    if (in.failed || in.left)
        return invalid_hello(hello, malformed);
    while (extensions.left) {
        uint16_t type = cursor_u16(&extensions);
        struct cursor extension = cursor_slice(&extensions, cursor_u16(&extensions));
        if (extension.failed)
            return invalid_hello(hello, malformed);
        if (type == EXTENSION_SERVER_NAME && read_name(hello, extension) != PARSE_DONE)
            return PARSE_INVALID;
    }
    return PARSE_DONE;
}

/* Returns the message's size with its header, or only the header's size while that is
 * incomplete. */
static size_t message_size(const struct buffer *message)
{
    struct cursor in = cursor_over(message->data, message->size);
    cursor_u8(&in);
    return MESSAGE_HEADER_SIZE + cursor_u24(&in);
}

static enum parse_status incomplete_hello(struct client_hello *hello, size_t least)
{
    hello->size = least;
    return least > CLIENT_HELLO_WIRE_LIMIT ? invalid_hello(hello, too_large) : PARSE_INCOMPLETE;
}

/* Adds the next record to the message. */
static enum parse_status read_record(struct client_hello *hello, struct cursor *in,
                                     struct buffer *message)
{
    size_t missing = message_size(message) - message->size;
    uint8_t type = cursor_u8(in), major = cursor_u8(in);
    cursor_u8(in);
    size_t size = cursor_u16(in);
    if (in->failed)
        return incomplete_hello(hello, hello->size + TLS_HEADER_SIZE + missing);
    if (type != TLS_HANDSHAKE || major != TLS_MAJOR || !size || size > RECORD_LIMIT)
        return invalid_hello(hello, malformed);
    const uint8_t *content = cursor_bytes(in, size);
    if (!content)
        return incomplete_hello(hello, hello->size + TLS_HEADER_SIZE + size);
    hello->size += TLS_HEADER_SIZE + size;
    buffer_add(message, content, size);
    if (message->failed)
        return invalid_hello(hello, "memory ran out");
    if (message->data[0] != TLS_CLIENT_HELLO)
        return invalid_hello(hello, malformed);
    if (message_size(message) > CLIENT_HELLO_LIMIT || hello->size > CLIENT_HELLO_WIRE_LIMIT)
        return invalid_hello(hello, too_large);
    return PARSE_DONE;
}

enum parse_status client_hello_parse(struct client_hello *hello, const void *bytes, size_t size)
{
    AUTO_BUFFER struct buffer message = {0};
    struct cursor in = cursor_over(bytes, size);
    *hello = (struct client_hello){0};
    while (message.size < message_size(&message)) {
        enum parse_status status = read_record(hello, &in, &message);
        if (status != PARSE_DONE)
            return status;
    }
    if (message.size > message_size(&message))
        return invalid_hello(hello, malformed);
    return read_message(hello, cursor_over(message.data, message.size));
}
