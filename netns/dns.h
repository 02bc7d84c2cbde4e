/* As much of the DNS wire format as a stub resolver needs: one question in, at most one address
 * out. It does no I/O, and a query points into the caller's packet. */
#pragma once

#include "policy/net/host.h"

#define DNS_MAX_REPLY 512

enum dns_type {
    DNS_A = 1,
    DNS_PTR = 12,
    DNS_AAAA = 28
};

enum dns_code {
    DNS_NO_ERROR = 0,
    DNS_FORMAT_ERROR = 1,
    DNS_SERVER_FAILURE = 2,
    DNS_NO_SUCH_NAME = 3,
    DNS_NOT_IMPLEMENTED = 4,
};

struct dns_query {
    uint16_t id, flags, type;
    const uint8_t *question; /* to be echoed as it came; NULL if it is malformed */
    size_t question_size;
    enum dns_code refusal; /* DNS_NO_ERROR if `name` holds a host's name */
    struct host name;
};

/* Returns false if the packet is not a query. It must then get no reply. */
bool dns_parse(struct dns_query *query, const uint8_t *packet, size_t size) MUST_USE;
/* `address` may be NULL, and is left out unless it is of the type that was asked for. Returns the
 * reply's size. */
size_t dns_reply(const struct dns_query *query, enum dns_code code, const struct address *address,
                 uint8_t reply[DNS_MAX_REPLY]);
