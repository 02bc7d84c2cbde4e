/* The stand-in addresses that a sandbox's clients get for allowed names. A name keeps its address,
 * and no address is used twice, so a cached one never leads to another host. The caller owns the
 * struct; `{0}` is an empty one. */
#pragma once

#include "base/strvec.h"
#include "policy/net/host.h"

#define NAMES_MAX 65536

/* 198.18.0.0/15 is set aside for benchmarks, so no real host has an address there. */
#define STAND_IN_PREFIX_BITS 15

struct names {
    struct strvec texts; /* in the order of their addresses */
    uint32_t *slots;     /* a hash table of 1 + an index into `texts` */
};

void names_free(struct names *names);
/* False if the table is full, or memory is. `*fresh` tells whether the name was new. */
bool names_assign(struct names *names, const struct host *name, struct address *address,
                  bool *fresh) MUST_USE;
/* The name that the address stands for, or else the address itself. */
void names_host_at(const struct names *names, const struct address *address, struct host *host);

/* The sandbox's own address in a family. The IPv4 one is the first of the stand-ins' range. */
struct address own_address(sa_family_t family);
