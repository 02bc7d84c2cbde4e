#include "proxy/wire/proxy_protocol.h"

#include "base/cursor.h"
#include "base/text.h"
#include <arpa/inet.h>
#include <netinet/in.h>
#include <string.h>

enum {
    LINE_LIMIT = 107,
    COMMAND_LOCAL = 0x20,
    COMMAND_PROXY = 0x21,
    TCP_OVER_IPV4 = 0x11,
    TCP_OVER_IPV6 = 0x21,
};

static const char line_start[] = "PROXY ";
static const char signature[] = "\r\n\r\n\0\r\nQUIT\n";

static bool may_start_with(const void *bytes, size_t size, const char *start, size_t length)
{
    return memcmp(bytes, start, size < length ? size : length) == 0;
}

static enum parse_status set_source(struct proxy_protocol_header *header, const void *bytes,
                                    size_t size)
{
    header->source = address_from_bytes(size == 4 ? AF_INET : AF_INET6, bytes);
    header->has_source = true;
    return PARSE_DONE;
}

static bool is_port(const char *text)
{
    uint64_t port;
    return text && text_number(text, strlen(text), UINT16_MAX, &port);
}

static enum parse_status parse_words(struct proxy_protocol_header *header, char *rest)
{
    const char *kind = strsep(&rest, " "), *from = strsep(&rest, " "), *to = strsep(&rest, " ");
    if (text_equal(kind, "UNKNOWN"))
        return PARSE_DONE;
    bool wide = text_equal(kind, "TCP6");
    int family = wide ? AF_INET6 : AF_INET;
    uint8_t source[16], destination[16];
    if ((!wide && !text_equal(kind, "TCP4")) || !to || inet_pton(family, from, source) != 1 ||
        inet_pton(family, to, destination) != 1 || !is_port(strsep(&rest, " ")) || !is_port(rest))
        return PARSE_INVALID;
    return set_source(header, source, wide ? 16 : 4);
}

static enum parse_status parse_line(struct proxy_protocol_header *header, const char *text,
                                    size_t size)
{
    const char *end = memchr(text, '\n', size < LINE_LIMIT ? size : LINE_LIMIT);
    if (!end)
        return size < LINE_LIMIT ? PARSE_INCOMPLETE : PARSE_INVALID;
    char line[LINE_LIMIT] = "";
    header->size = (size_t)(end - text) + 1;
    if (end[-1] != '\r' || memchr(text, '\0', header->size))
        return PARSE_INVALID;
    memcpy(line, text, header->size - 2);
    return parse_words(header, line + strlen(line_start));
}

static enum parse_status parse_binary(struct proxy_protocol_header *header, struct cursor in)
{
    const size_t fixed_size = sizeof signature - 1 + 4;
    cursor_bytes(&in, sizeof signature - 1);
    uint8_t command = cursor_u8(&in), transport = cursor_u8(&in);
    header->size = fixed_size + cursor_u16(&in);
    if (in.failed)
        return PARSE_INCOMPLETE;
    if ((command != COMMAND_LOCAL && command != COMMAND_PROXY) ||
        header->size > PROXY_PROTOCOL_LIMIT)
        return PARSE_INVALID;
    struct cursor body = cursor_slice(&in, header->size - fixed_size);
    if (body.failed)
        return PARSE_INCOMPLETE;
    if (command == COMMAND_LOCAL || (transport != TCP_OVER_IPV4 && transport != TCP_OVER_IPV6))
        return PARSE_DONE;
    size_t size = transport == TCP_OVER_IPV4 ? 4 : 16;
    const uint8_t *addresses = cursor_bytes(&body, 2 * size + 4);
    return addresses ? set_source(header, addresses, size) : PARSE_INVALID;
}

enum parse_status proxy_protocol_parse(struct proxy_protocol_header *header, const void *bytes,
                                       size_t size)
{
    *header = (struct proxy_protocol_header){0};
    if (!size)
        return PARSE_INCOMPLETE;
    if (may_start_with(bytes, size, line_start, strlen(line_start)))
        return parse_line(header, bytes, size);
    if (may_start_with(bytes, size, signature, sizeof signature - 1))
        return parse_binary(header, cursor_over(bytes, size));
    return PARSE_INVALID;
}
