/* A policy made ready to answer questions in one place. Immutable, and so safe to share between
 * threads. It owns its parts. */
#pragma once

#include "policy/core/policy.h"

struct ruleset {
    struct context context;
    struct policy *policy;
    struct net_rules *network;
    struct fs_rules *filesystem;
    struct command_rules *commands;
    struct ssh_rules *ssh;
    /* Lent by a service: the policy that it loaded for each of proxy.clients, so that what is
     * checked for trust is what is used. Elsewhere NULL. */
    const struct policy *const *client_policies;
};

struct ruleset *ruleset_load(const struct policy_request *request, const struct context *context,
                             struct error *error);
void ruleset_free(struct ruleset *ruleset);
