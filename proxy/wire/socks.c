#include "proxy/wire/socks.h"

#include <string.h>

static bool has_other_version(struct cursor *in, uint8_t version)
{
    return cursor_u8(in) != version && !in->failed;
}

enum parse_status socks_parse_greeting(struct socks_greeting *greeting, struct cursor *in)
{
    if (has_other_version(in, SOCKS_VERSION))
        return PARSE_INVALID;
    struct cursor methods = cursor_slice(in, cursor_u8(in));
    if (in->failed)
        return PARSE_INCOMPLETE;
    greeting->anonymous = memchr(methods.at, SOCKS_ANONYMOUS, methods.left) != NULL;
    greeting->password = memchr(methods.at, SOCKS_PASSWORD, methods.left) != NULL;
    return PARSE_DONE;
}

enum parse_status socks_parse_login(struct credentials *credentials, struct cursor *in)
{
    if (has_other_version(in, SOCKS_LOGIN_VERSION))
        return PARSE_INVALID;
    struct cursor user = cursor_slice(in, cursor_u8(in));
    struct cursor password = cursor_slice(in, cursor_u8(in));
    if (in->failed)
        return PARSE_INCOMPLETE;
    bool valid = credentials_set(credentials, user.at, user.left, password.at, password.left);
    return valid ? PARSE_DONE : PARSE_INVALID;
}

static enum parse_status invalid_request(struct socks_request *request, enum socks_code code,
                                         const char *problem, struct error *error)
{
    request->refusal = code;
    if (problem)
        error_set(error, "%s", problem);
    return PARSE_INVALID;
}

enum parse_status socks_parse_request(struct socks_request *request, struct cursor *in,
                                      struct error *error)
{
    if (has_other_version(in, SOCKS_VERSION))
        return invalid_request(request, SOCKS_FAILED, "the version is not 5", error);
    uint8_t command = cursor_u8(in);
    cursor_u8(in);
    uint8_t type = cursor_u8(in);
    if (!in->failed && type != SOCKS_IPV4 && type != SOCKS_NAME && type != SOCKS_IPV6)
        return invalid_request(request, SOCKS_BAD_ADDRESS_TYPE, "the address type is unknown",
                               error);
    size_t fixed_size = type == SOCKS_IPV4 ? 4 : 16;
    struct cursor host = cursor_slice(in, type == SOCKS_NAME ? cursor_u8(in) : fixed_size);
    request->target.port = cursor_u16(in);
    if (in->failed)
        return PARSE_INCOMPLETE;
    if (command != SOCKS_CONNECT)
        return invalid_request(request, SOCKS_BAD_COMMAND, "only CONNECT is served", error);
    if (!request->target.port)
        return invalid_request(request, SOCKS_FAILED, "the port is 0", error);
    if (type != SOCKS_NAME) {
        struct address address =
            address_from_bytes(type == SOCKS_IPV4 ? AF_INET : AF_INET6, host.at);
        host_from_address(&request->target.host, &address);
    } else if (!host_parse(&request->target.host, (const char *)host.at, host.left, error)) {
        return invalid_request(request, SOCKS_FAILED, NULL, error);
    }
    return PARSE_DONE;
}
