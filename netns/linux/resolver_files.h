/* The resolv.conf, hosts and nsswitch.conf that send the sandbox's look-ups to the stub. The caller
 * owns the struct; `{0}` is an empty one. */
#pragma once

#include "netns/bridge.h"

#define RESOLVER_FILES 3

struct resolver_files {
    struct bridge_file items[RESOLVER_FILES];
    size_t count;
    struct arena arena;
};

/* Leaves out a file that the host doesn't have, or that needs no change. */
bool resolver_files_make(struct resolver_files *files, struct error *error) MUST_USE;
void resolver_files_free(struct resolver_files *files);
