/* The policy's network section, compiled to give verdicts. The rules borrow the policy, which must
 * outlive them. */
#pragma once

#include "policy/core/verdict.h"
#include "policy/net/git_rules.h"
#include "policy/net/host.h"
#include "policy/net/request_rule.h"

enum net_mode {
    NET_TRANSPARENT,
    NET_PROXY,
    NET_HOST
};
enum sni_mode {
    SNI_ENFORCE,
    SNI_STRICT,
    SNI_OFF
};

/* The service denies private ranges by default; a sandbox doesn't. */
enum net_role {
    NET_FOR_SANDBOX,
    NET_FOR_SERVICE
};

struct net_rules *net_rules_build(const struct policy *policy, enum net_role role,
                                  struct error *error);
void net_rules_free(struct net_rules *rules);

/* Whether one entry of a field is well formed. The error shows what to write instead. */
bool net_domain_rule_valid(const char *text, struct error *error);
bool net_address_rule_valid(const char *text, struct error *error);
/* This error never quotes the text, which may hold a password; nor may the caller. */
bool net_proxy_url_valid(const char *text, struct error *error);
bool net_country_rule_valid(const char *text, struct error *error);

/* Whether `"allowLocalOutbound": false` closes the ports that files list. */
bool net_listed_ports_are_off(const struct policy_network *network);

/* Returns the effective mode, which `"allowedDomains": ["*"]` can turn into NET_HOST. */
enum net_mode net_rules_mode(const struct net_rules *rules);
/* Whether the command is on the host's network although there are rules, which a client could then
 * bypass. */
bool net_rules_avoidable(const struct net_rules *rules);
/* The entry "*" if that alone gives the host's network, with no address guarded. Otherwise NULL. */
const struct rule *net_rules_open_by(const struct net_rules *rules);
enum sni_mode net_rules_sni(const struct net_rules *rules);
/* Lists the ports that allow rules name, for a sandbox that must listen on each. Returns how many
 * there are, which may be more than `most`. */
size_t net_rules_ports(const struct net_rules *rules, uint16_t *ports, size_t most);
/* Lists the allowed ports of the host's loopback in the same way. */
size_t net_rules_local_ports(const struct net_rules *rules, uint16_t *ports, size_t most);
/* The entry of allowedDomains that allows the host's loopback on every port, or NULL. Only clients
 * that use the proxy for localhost gain from it. */
const struct rule *net_rules_any_local_port(const struct net_rules *rules);
/* False if net_check denies every address but those of the loopback. */
bool net_rules_may_allow_addresses(const struct net_rules *rules);

/* May a connection go there? Decided from the name or literal alone, with no look-up. */
struct verdict net_check(const struct net_rules *rules, const struct endpoint *target);
/* May this request be made, on a connection that has passed net_check? An allow with no pattern
 * means that no request rule applies. */
struct verdict net_check_request(const struct net_rules *rules, const struct endpoint *target,
                                 const struct request_line *line);
const struct git_rules *net_rules_git(const struct net_rules *rules);
const struct request_set *net_rules_requests(const struct net_rules *rules);
const struct package_rules *net_rules_packages(const struct net_rules *rules);
/* Would net_check let this name through on some port? For the stub resolver. */
struct verdict net_check_name(const struct net_rules *rules, const struct host *name);
/* May a tunnel to `target` carry a ClientHello for `server_name`, which is NULL if it has none? */
struct verdict net_check_sni(const struct net_rules *rules, const struct endpoint *target,
                             const struct host *server_name);
/* Whether a deny rule names it, as opposed to no rule allowing it. */
bool net_denies(const struct net_rules *rules, const struct endpoint *target);

enum address_source {
    ADDRESS_LITERAL,
    ADDRESS_FROM_DNS,
    ADDRESS_FROM_HOSTS,     /* someone wrote the name into the hosts file */
    ADDRESS_FROM_OWN_ENTRY, /* an entry that every hosts file has, such as the machine's name */
};

/* What is known about one address of a target. */
struct address_facts {
    struct address address;
    enum address_source source;
    bool own;        /* an interface of this host has it */
    char country[3]; /* "" if unknown */
    uint32_t asn;    /* 0 if unknown */
};

/* May a target that has passed net_check be reached at this address? */
struct verdict net_check_address(const struct net_rules *rules, const struct endpoint *target,
                                 const struct address_facts *facts);
