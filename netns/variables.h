/* The variables that point a command at the proxy. */
#pragma once

#include "base/strvec.h"
#include "policy/ruleset.h"

#define PROXY_USER "picket"

/* Where a command finds the proxy on 127.0.0.1. */
struct proxy_access {
    uint16_t http_port, socks_port;
    char password[33];    /* of PROXY_USER; "" if none is needed */
    const char *own_name; /* the machine's, if clients are to connect to it directly; or NULL */
};

/* Gives the proxy a random password. */
bool proxy_access_lock(struct proxy_access *access, struct error *error) MUST_USE;
/* For a proxy on the host's loopback, which every user of the machine can reach. Gives it a
 * password only if it holds a parent proxy's password, since some clients can't authenticate. */
bool proxy_access_protect(struct proxy_access *access, const struct ruleset *ruleset,
                          struct error *error) MUST_USE;
/* Adds NAME=value for each variable to set, and a bare NAME for each variable of `environment` to
 * remove because it names another proxy, perhaps with a password. */
void proxy_variables(const char *const *environment, const struct proxy_access *access,
                     struct strvec *out);
