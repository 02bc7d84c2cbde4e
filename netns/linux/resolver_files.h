/* The resolv.conf, hosts and nsswitch.conf that send the sandbox's look-ups to the stub. The caller
 * owns the struct; `{0}` is an empty one. */
#pragma once

#include "netns/bridge.h"
#include "policy/net/net_rules.h"

#define RESOLVER_FILES 3

struct resolver_files {
    struct bridge_file items[RESOLVER_FILES];
    size_t count;
    struct arena arena;
};

/* Leaves out a file that the host doesn't have, or that needs no change. */
bool resolver_files_make(struct resolver_files *files, enum net_mode mode, struct error *error)
    MUST_USE;
void resolver_files_free(struct resolver_files *files);

/* Gets the name that these files lead to the sandbox itself. False if the machine has none. */
bool machine_name(struct host *host) MUST_USE;
