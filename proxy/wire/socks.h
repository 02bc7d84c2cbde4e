/* The messages that a SOCKS5 client sends (RFC 1928 and 1929). No I/O. On PARSE_DONE the cursor
 * has moved past the message. */
#pragma once

#include "base/cursor.h"
#include "policy/net/host.h"
#include "proxy/wire/credentials.h"
#include "proxy/wire/parse.h"

enum {
    SOCKS_VERSION = 5,
    SOCKS_LOGIN_VERSION = 1,
    SOCKS_CONNECT = 1,
};

enum socks_address_type {
    SOCKS_IPV4 = 1,
    SOCKS_NAME = 3,
    SOCKS_IPV6 = 4,
};

enum socks_method {
    SOCKS_ANONYMOUS = 0,
    SOCKS_PASSWORD = 2,
    SOCKS_NO_METHOD = 255,
};

enum socks_code {
    SOCKS_SUCCEEDED = 0,
    SOCKS_FAILED = 1,
    SOCKS_NOT_ALLOWED = 2,
    SOCKS_NETWORK_UNREACHABLE = 3,
    SOCKS_HOST_UNREACHABLE = 4,
    SOCKS_REFUSED = 5,
    SOCKS_TIMED_OUT = 6,
    SOCKS_BAD_COMMAND = 7,
    SOCKS_BAD_ADDRESS_TYPE = 8,
};

struct socks_greeting {
    bool anonymous, password;
};

struct socks_request {
    struct endpoint target;
    enum socks_code refusal; /* the reply code for an invalid request */
};

enum parse_status socks_parse_greeting(struct socks_greeting *greeting, struct cursor *in);
enum parse_status socks_parse_login(struct credentials *credentials, struct cursor *in);
/* Any command but CONNECT is invalid. */
enum parse_status socks_parse_request(struct socks_request *request, struct cursor *in,
                                      struct error *error);
