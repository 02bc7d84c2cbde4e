/* A policy compiled for one context, ready to be queried. It is immutable, and so safe to share
 * between threads. It owns its parts. */
#pragma once

#include "policy/core/policy.h"

struct ruleset {
    struct context context;
    struct policy *policy;
    struct net_rules *network;
    struct fs_rules *filesystem;
    struct command_rules *commands;
    struct ssh_rules *ssh;
    const char *project; /* the project's root */
    /* The policy that the proxy service loaded for each of proxy.clients, so that the trust check
     * sees exactly what is used. Borrowed from the service, and NULL elsewhere. */
    const struct policy *const *client_policies;
    bool untrusted; /* the project's policy is not trusted, and only its restrictions are in here */
    bool keys_withheld; /* it is not trusted, so its ssh and git grants are left out */
};

struct ruleset *ruleset_load(const struct policy_request *request, const struct context *context,
                             struct error *error);
/* Takes over a policy, also on failure. */
struct ruleset *ruleset_compile(struct policy *policy, const struct context *context,
                                struct error *error);
/* Builds the path rules again, for a ruleset that nobody uses yet. */
bool ruleset_rebuild_paths(struct ruleset *ruleset, struct error *error) MUST_USE;
/* Likewise for all the rules. After a failure the ruleset can only be freed. */
bool ruleset_rebuild(struct ruleset *ruleset, struct error *error) MUST_USE;
/* The folder at which the relative paths in a policy's lists start. See `workspace`. */
const char *ruleset_path_start(const struct ruleset *ruleset);
void ruleset_free(struct ruleset *ruleset);
