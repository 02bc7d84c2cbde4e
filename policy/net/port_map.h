/* The ports that --port and network.exposePorts expose, parsed. The caller owns the list; `{0}` is
 * an empty one. */
#pragma once

#include "base/strvec.h"
#include "policy/core/policy.h"
#include "policy/net/host.h"

#define PORTS_MAX 1024
#define PORTS_AUTO "auto"

struct port_map {
    struct address address; /* on the host */
    uint16_t outer, inner;
    bool of_policy; /* every run in the project wants it, so it may be busy */
};

struct port_maps {
    struct port_map *items;
    size_t count;
    bool automatic; /* every other port is exposed while a server listens on it */
};

/* Each of `specs`, which may be NULL, is "auto" or [ADDR:][OUTER:]INNER, where a port may be a
 * range. A repeated entry counts once. The list is to be freed also after a failure. */
bool ports_parse(struct port_maps *maps, const struct strvec *specs, struct error *error) MUST_USE;
/* Adds the entries of network.exposePorts, except for host ports that ports_parse has assigned. */
bool ports_add_policy(struct port_maps *maps, const struct rule_list *entries, struct error *error)
    MUST_USE;
void ports_free(struct port_maps *maps);

bool ports_has_inner(const struct port_maps *maps, uint16_t port);
/* Formats the host's side as ADDR:PORT. */
void port_map_format(const struct port_map *map, char out[ENDPOINT_TEXT_SIZE]);

/* Whether an entry of network.exposePorts is well formed. */
bool port_rule_valid(const char *text, struct error *error);
/* Whether only this machine can reach what the entry exposes. */
bool port_rule_is_loopback(const char *text);
