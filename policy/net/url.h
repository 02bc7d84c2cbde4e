/* Extracts the host, port and path of a URL. A URL that clients would read in different ways is
 * refused. */
#pragma once

#include "policy/net/host.h"

struct url {
    char scheme[32]; /* in lower case; "" for a bare host[:port] */
    struct endpoint target;
    const char *path; /* in the parsed text, up to its query or fragment; may be empty */
    size_t path_size;
};

/* A bare host stands for port 443. An error never quotes the user name, password, path or query. */
bool url_parse(struct url *url, const char *text, struct error *error) MUST_USE;
