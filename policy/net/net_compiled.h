/* The compiled form of the network section, which net_rules.c builds and net_verdict.c reads. */
#pragma once

#include "policy/net/address_range.h"
#include "policy/net/domain_set.h"
#include "policy/net/net_rules.h"
#include "policy/net/request_set.h"
#include "policy/packages/package_rules.h"

#define ALLOWED_DOMAINS "network.allowedDomains"
#define ALLOWED_ADDRESSES "network.allowedAddresses"
#define LOCAL_PORTS "network.allowLocalOutboundPorts"

/* Rules that each name one number: a port, an ASN, or a country's two letters. */
struct number_entry {
    struct table_key key;
    uint32_t number;
    const struct rule *rule;
};

struct net_rules {
    const struct policy_network *network;
    enum net_role role;
    enum net_mode mode;
    enum sni_mode sni;
    enum verdict_outcome unlisted;
    bool open;   /* "*" gave the command the host's network, so special addresses aren't denied */
    bool limits; /* some rule would stop a connection that the host could make */
    const struct rule *any_host, *any_local_port;
    bool allows_addresses;
    struct rule no_loopback; /* set by a managed `"allowLocalOutbound": false` */

    struct domain_set domains; /* with the hosts of allowedRequests */
    struct request_set requests;
    struct package_rules packages;
    struct git_rules git;
    struct address_set allowed_addresses, denied_addresses;
    struct table local_ports; /* from allowLocalOutboundPorts */
    struct table allowed_countries, managed_countries, denied_countries, denied_asns;
    struct table named_ports, bridged_ports;
    struct arena arena;
};

static inline const struct rule *number_rule(const struct table *table, uint32_t number)
{
    const struct number_entry *entry = table_find(table, &number, sizeof number);
    return entry ? entry->rule : NULL;
}

/* The same for either letter case. */
static inline uint32_t country_number(const char *code)
{
    return code[0] ? (uint32_t)(code[0] & 0x5f) << 8 | (uint32_t)(code[1] & 0x5f) : 0;
}
