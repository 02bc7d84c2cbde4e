/* The fake addresses that a sandbox's clients get for allowed names. A name keeps its address,
 * and no address is used twice, so a cached one never leads to another host. The caller owns the
 * struct; `{0}` is an empty one. */
#pragma once

#include "base/arena.h"
#include "base/strvec.h"
#include "base/table.h"
#include "policy/net/host.h"

#define FAKE_IP_MAX 65536

/* 198.18.0.0/15 is set aside for benchmarks, so no real host has an address there. */
#define FAKE_IP_PREFIX_BITS 15

struct fake_ips {
    struct strvec texts; /* in the order of their addresses */
    struct table by_name;
    struct arena arena;
};

void fake_ip_free(struct fake_ips *fake_ips);
/* Returns false if the table is full or memory ran out. `*fresh` tells whether the name was new. */
bool fake_ip_assign(struct fake_ips *fake_ips, const struct host *name, struct address *address,
                    bool *fresh) MUST_USE;
/* Sets `host` to the name that has this fake address or, if none has, to the address itself. */
void fake_ip_host_at(const struct fake_ips *fake_ips, const struct address *address,
                     struct host *host);

/* Returns the sandbox's own address in a family. The IPv4 one comes just before the first fake
 * address. */
struct address own_address(sa_family_t family);
