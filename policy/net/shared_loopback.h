/* Where a sandbox shares the host's loopback, as on macOS, some ports of it are open without the
 * proxy, beyond those that net_check allows. The profile and `picket check` both ask here. */
#pragma once

#include "policy/core/policy.h"
#include "policy/net/net_rules.h"

/* Whether a rule denies this port of localhost. Port 0 stands for all that no rule names. */
bool shared_loopback_denies(const struct net_rules *rules, uint16_t port);
/* The field that opens every port which no rule denies, or NULL. */
const char *shared_loopback_opener(const struct policy_network *network,
                                   const struct net_rules *rules);
/* The field that opens the target in this way, or as the command's own exposed port, or NULL. */
const char *shared_loopback_find(const struct policy_network *network,
                                 const struct net_rules *rules, const struct endpoint *target);
