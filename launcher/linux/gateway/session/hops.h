/* The way to a host, by the user's ssh configuration: its jump hosts in order, then the host. */
#pragma once

#include "launcher/linux/gateway/session/session.h"
#include "policy/gateway_check.h"

#define MAX_HOPS 9

struct ssh_hop {
    struct gateway_host host;
    const char *user;   /* NULL unless the command or ProxyJump gave one */
    bool asked_ssh;     /* only ssh could tell the real host */
    bool match_exec;    /* the configuration has a command for the user's shell */
    bool proxy_command; /* the user's own program makes the connection */
};

struct ssh_hops {
    struct ssh_hop items[MAX_HOPS];
    size_t count;
    struct arena arena;
};

/* Fails, and records the denial, unless the rules allow every hop. `hops` must be zeroed. */
bool hops_find(const struct ssh_session *session, struct ssh_hops *hops, struct error *error)
    MUST_USE;
/* Records that a hop is denied, and returns false. */
bool hop_deny(const struct ssh_hop *hop, const struct verdict *verdict, struct error *error);
