/* Network rules for unit tests, made without a policy file. */
#pragma once

#include "policy/net/net_rules.h"

/* Lists are words with spaces between them. A word that starts with `!` is managed. */
struct net_words {
    const char *allow, *deny, *allow_addresses, *deny_addresses, *local_ports;
    const char *allow_countries, *deny_countries, *deny_asns, *databases;
    const char *mode, *sni, *default_action, *upstream, *parent;
    struct opt_bool local_outbound;
    enum net_role role;
};

struct net_policy {
    struct policy policy;
    struct net_rules *rules; /* NULL if they were refused */
    struct error error;
};

void net_policy_make(struct net_policy *made, struct net_words words);
void net_policy_free(struct net_policy *made);
#define NET_POLICY(name, ...)                                                                      \
    __attribute__((cleanup(net_policy_free))) struct net_policy name;                              \
    net_policy_make(&(name), (struct net_words){__VA_ARGS__})

/* These fail the test if the text is malformed. The port is 443 by default. */
struct host host_of(const char *text);
struct endpoint endpoint_of(const char *text);
