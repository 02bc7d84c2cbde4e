/* The header of the PROXY protocol, version 1 or 2, with which a load balancer says whose
 * connection it is passing on. No I/O; the result is a plain value. */
#pragma once

#include "policy/net/host.h"
#include "proxy/wire/parse.h"

#define PROXY_PROTOCOL_LIMIT 4096

struct proxy_protocol_header {
    size_t size;
    bool has_source; /* otherwise the connection is the balancer's own, as for a health check */
    struct address source;
};

enum parse_status proxy_protocol_parse(struct proxy_protocol_header *header, const void *bytes,
                                       size_t size);
