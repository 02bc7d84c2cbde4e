/* The variables that point a command at the proxy. */
#pragma once

#include "base/strvec.h"
#include "policy/ruleset.h"

#define PROXY_USER "picket"

/* Where a command finds the proxy on 127.0.0.1. */
struct proxy_access {
    uint16_t http_port, socks_port;
    char password[33]; /* of PROXY_USER; "" if none is needed */
};

/* Gives it a random password. */
bool proxy_access_lock(struct proxy_access *access, struct error *error) MUST_USE;
/* For a proxy on the host's own loopback, which every user of the machine can reach. It gets a
 * password if it holds a parent's, and only then, since some clients can't give one. */
bool proxy_access_protect(struct proxy_access *access, const struct ruleset *ruleset,
                          struct error *error) MUST_USE;
/* Adds NAME=value for each to be set, and a bare NAME for each of the host's `environment` that
 * must be removed because it names another proxy, perhaps with its password. */
void proxy_variables(const char *const *environment, const struct proxy_access *access,
                     struct strvec *out);
