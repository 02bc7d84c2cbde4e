/* Finds the server name in a TLS ClientHello, which may be spread over any number of records.
 * No I/O; the result is a plain value. */
#pragma once

#include "policy/net/host.h"
#include "proxy/wire/parse.h"

/* The size limits of the message, and of the records that carry it. */
#define CLIENT_HELLO_LIMIT ((size_t)64 << 10)
#define CLIENT_HELLO_WIRE_LIMIT ((size_t)128 << 10)

enum {
    TLS_HEADER_SIZE = 5,
    TLS_CHANGE_CIPHER = 20,
    TLS_ALERT = 21,
    TLS_HANDSHAKE = 22,
    TLS_HEARTBEAT = 24,
    TLS_MAJOR = 3,
    TLS_CLIENT_HELLO = 1,
};

struct client_hello {
    size_t size; /* bytes in its records; a lower bound if it is incomplete */
    bool named;
    struct host name;
    const char *problem; /* why it is invalid; static */
};

enum parse_status client_hello_parse(struct client_hello *hello, const void *bytes, size_t size);
