/* A policy made ready to answer questions in one place. Immutable, and so safe to share between
 * threads. It owns its parts. */
#pragma once

#include "policy/core/policy.h"

struct plan {
    struct place place;
    struct policy *policy;
    struct net_rules *network;
    struct fs_rules *filesystem;
    struct command_rules *commands;
    struct ssh_rules *ssh;
    /* Lent by a service: the policy that it loaded for each of proxy.clients, so that what is
     * checked for trust is what is used. Elsewhere NULL. */
    const struct policy *const *client_policies;
};

struct plan *plan_load(const struct policy_request *request, const struct place *place,
                       struct error *error);
void plan_free(struct plan *plan);
