/* Which parent proxy, if any, carries a connection: network.upstreamProxy, network.parentProxy, or
 * the host's own proxy variables. The set owns its parents. */
#pragma once

#include "policy/net/proxy_url.h"
#include "proxy/dial/outbound.h"

struct parent {
    const char *setting; /* the field or variable that named it */
    struct origin origin;
    struct proxy_url url;
    char label[ENDPOINT_TEXT_SIZE]; /* host:port, without credentials */
    char *authorization;            /* for Proxy-Authorization; NULL without credentials */
    char *fault;                    /* why its variable is unusable, or NULL */
};

enum parent_role {
    PARENT_FIXED,  /* network.parentProxy */
    PARENT_SECURE, /* HTTPS_PROXY */
    PARENT_PLAIN,  /* HTTP_PROXY */
    PARENT_UPSTREAM,
    PARENT_ROLES
};

struct parents {
    struct parent *roles[PARENT_ROLES];
    const char *no_proxy;
};

/* `parents` must be zeroed first, and freed afterwards even if this fails. */
bool parents_load(struct parents *parents, const struct policy_network *network,
                  const struct context *context, struct error *error) MUST_USE;
bool parents_upstream_wanted(const struct policy_network *network);
/* Adds the upstream proxy, if this policy wants it and no earlier one did. */
bool parents_load_upstream(struct parents *parents, const struct policy_network *network,
                           const struct context *context, struct error *error) MUST_USE;
void parents_free(struct parents *parents);
/* Returns the parent for this request, or NULL for a direct connection. */
const struct parent *parents_choose(const struct parents *parents,
                                    const struct dial_request *request);
/* Drops any parent that came from a proxy variable and points at this address and port. */
void parents_drop_own(struct parents *parents, const struct address *address, uint16_t port);

/* Whether a NO_PROXY list names the target. */
bool no_proxy_matches(const char *list, const struct endpoint *target);
