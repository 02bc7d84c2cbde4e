/* The verdicts of the network section. Deny rules are checked first. Special addresses (loopback,
 * link-local, cloud metadata and the like) come next, and are denied unless a rule allows them
 * specifically. Other allow rules come last. */
#include "policy/net/net_compiled.h"

#include <string.h>

/* A rule that matched, and the name of its field. */
struct hit {
    const char *field;
    const struct rule *rule;
};

struct findings {
    struct hit deny;
    struct hit named; /* allows this host in particular */
    struct hit broad; /* `*` or a very wide range, which doesn't allow special addresses */
};

static const struct address loopbacks[] = {{AF_INET, {127, 0, 0, 1}}, {AF_INET6, {[15] = 1}}};

static bool is_localhost(const struct address *address)
{
    return address_equal(address, &loopbacks[0]) || address_equal(address, &loopbacks[1]);
}

static void note_deny(struct findings *found, const char *field, const struct rule *rule)
{
    const struct rule *best = found->deny.rule;
    if (rule && (!best || (rule->origin.managed && !best->origin.managed)))
        found->deny = (struct hit){field, rule};
}

static void note_allow(struct hit *hit, const char *field, const struct rule *rule)
{
    if (rule && !hit->rule)
        *hit = (struct hit){field, rule};
}

/* Only a request rule has a slash. */
static const char *field_of_host_rule(const struct rule *rule)
{
    return rule && strchr(rule->text, '/') ? ALLOWED_REQUESTS : ALLOWED_DOMAINS;
}

static void search_text(const struct net_rules *rules, const char *text, uint16_t port,
                        struct findings *found)
{
    struct domain_match match = {0};
    domain_set_match(&rules->domains, text, port, &match);
    note_deny(found, "network.deniedDomains", match.deny);
    note_allow(&found->named, field_of_host_rule(match.allow), match.allow);
    note_allow(&found->broad, field_of_host_rule(match.allow_any), match.allow_any);
}

/* Whether a range is specific enough to allow a special address. A /0 is not, and a metadata
 * service needs its exact address. */
static bool range_is_specific(const struct address_range *range, const struct address *address)
{
    if (address_classify(address) == CLASS_METADATA)
        return range->prefix == (address->family == AF_INET ? 32 : 128);
    return range->prefix > 0;
}

static void search_one_address(const struct net_rules *rules, const struct address *address,
                               uint16_t port, struct findings *found)
{
    if (rules->domains.has_addresses || rules->domains.any) {
        char text[ADDRESS_TEXT_SIZE];
        address_format(address, text);
        search_text(rules, text, port, found);
    }
    note_deny(found, "network.deniedAddresses",
              address_set_managed_first(&rules->denied_addresses, address));
    if (rules->no_loopback.text &&
        (address_is_loopback(address) || address_classify(address) == CLASS_UNSPECIFIED))
        note_deny(found, "network.allowLocalOutbound", &rules->no_loopback);
    struct address_match match = address_set_narrowest(&rules->allowed_addresses, address);
    if (match.rule)
        note_allow(range_is_specific(&match.range, address) ? &found->named : &found->broad,
                   ALLOWED_ADDRESSES, match.rule);
}

/* localhost, 127.0.0.1 and ::1 are one host: which of them a client uses is an accident. */
static void search_loopback(const struct net_rules *rules, uint16_t port, struct findings *found)
{
    search_text(rules, "localhost", port, found);
    for (size_t i = 0; i < COUNT_OF(loopbacks); i++)
        search_one_address(rules, &loopbacks[i], port, found);
    note_allow(&found->named, LOCAL_PORTS, number_rule(&rules->local_ports, port));
}

static void search_address(const struct net_rules *rules, const struct address *address,
                           uint16_t port, struct findings *found)
{
    struct findings related = {0};
    struct address inner;
    search_one_address(rules, address, port, found);
    if (is_localhost(address))
        search_loopback(rules, port, found);
    else if (address_is_loopback(address))
        search_text(rules, "localhost", port, &related);
    else if (address_embedded(address, &inner))
        search_one_address(rules, &inner, port, &related);
    /* A deny also covers an address's other forms, such as NAT64. An allow doesn't, because those
     * forms go through a gateway. */
    note_deny(found, related.deny.field, related.deny.rule);
}

static struct findings search_host(const struct net_rules *rules, const struct host *host,
                                   uint16_t port)
{
    struct findings found = {0};
    if (host->is_address) {
        search_address(rules, &host->address, port, &found);
        return found;
    }
    search_text(rules, host->text, port, &found);
    if (host_is_loopback(host))
        search_loopback(rules, port, &found);
    return found;
}

static struct verdict allowed_by(struct hit hit)
{
    return verdict_of_rule(VERDICT_ALLOW, KIND_URL, hit.field, hit.rule, GRANT_NONE);
}

static struct verdict denied_by(struct hit hit)
{
    struct verdict verdict =
        verdict_of_rule(VERDICT_DENY, KIND_URL, hit.field, hit.rule, GRANT_NONE);
    if (!verdict.advice)
        verdict.advice = "deny wins: delete that entry, or list it under \"remove\" if inherited";
    return verdict;
}

static struct verdict denial(const char *field, const char *reason, const char *advice)
{
    return (struct verdict){.kind = KIND_URL, .rule = field, .reason = reason, .advice = advice};
}

static struct verdict allowed_without_rule(const char *field)
{
    return (struct verdict){.outcome = VERDICT_ALLOW, .kind = KIND_URL, .rule = field};
}

/* Returns why the address is special and denied by default, or NULL if it isn't. */
static const char *special_address_reason(const struct net_rules *rules,
                                          const struct address *address)
{
    static const char *const reasons[] = {
        [CLASS_PRIVATE] = "it leads to a private address",
        [CLASS_LOOPBACK] = "it leads to the host's loopback",
        [CLASS_UNSPECIFIED] = "it leads to the unspecified address",
        [CLASS_LINK_LOCAL] = "it leads to a link-local address",
        [CLASS_MULTICAST] = "it leads to a multicast address",
        [CLASS_METADATA] = "it leads to a cloud metadata service",
    };
    struct address inner;
    enum address_class class =
        address_classify(address_embedded(address, &inner) ? &inner : address);
    if (rules->open || (class == CLASS_PRIVATE && rules->role == NET_FOR_SANDBOX))
        return NULL;
    return reasons[class];
}

static struct verdict denied_special_address(const char *reason)
{
    return denial(ALLOWED_ADDRESSES, reason,
                  "if that is meant, add the address to network.allowedAddresses");
}

static struct verdict closed_local_port(const struct net_rules *rules)
{
    const struct opt_bool *outbound = &rules->network->allow_local_outbound;
    if (rules->role == NET_FOR_SERVICE)
        return denied_special_address("it leads to the host's loopback");
    if (outbound->set && !outbound->on)
        return denial("network.allowLocalOutbound", "the host's loopback is switched off",
                      "set network.allowLocalOutbound to true, and list the port in " LOCAL_PORTS);
    struct verdict verdict =
        denial(LOCAL_PORTS, "no rule allows this port of the host's loopback", NULL);
    verdict.grant = GRANT_LOCAL;
    return verdict;
}

static struct verdict unlisted(const struct net_rules *rules)
{
    struct verdict verdict = denial(ALLOWED_DOMAINS, "no rule allows it", NULL);
    verdict.grant = GRANT_DOMAIN;
    verdict.outcome = rules->unlisted;
    if (rules->unlisted == VERDICT_UPSTREAM) {
        verdict.rule = "network.defaultAction";
        verdict.pattern = rules->network->default_action.text;
        verdict.origin = rules->network->default_action.origin;
    }
    return verdict;
}

static struct verdict check_host(const struct net_rules *rules, const struct host *host,
                                 uint16_t port)
{
    struct findings found = search_host(rules, host, port);
    if (found.deny.rule)
        return denied_by(found.deny);
    if (found.named.rule)
        return allowed_by(found.named);
    if (!rules->open && (host->is_address ? is_localhost(&host->address) : host_is_loopback(host)))
        return closed_local_port(rules);
    const char *reason = host->is_address ? special_address_reason(rules, &host->address) : NULL;
    if (reason)
        return denied_special_address(reason);
    if (found.broad.rule)
        return allowed_by(found.broad);
    /* The proxy's filter lets only git's own requests through to such a host. */
    const struct rule *of_git = git_rules_naming(&rules->git, host, port);
    return of_git ? allowed_by((struct hit){git_rules_field(&rules->git, of_git), of_git})
                  : unlisted(rules);
}

struct verdict net_check(const struct net_rules *rules, const struct endpoint *target)
{
    /* To check_host, port 0 means "any port", so a connection must not be able to ask for it. */
    if (target->port == 0)
        return denial(ALLOWED_DOMAINS, "port 0 is not a port", NULL);
    return check_host(rules, &target->host, target->port);
}

struct verdict net_check_request(const struct net_rules *rules, const struct endpoint *target,
                                 const struct request_line *line)
{
    struct verdict verdict = request_set_check(&rules->requests, target, line);
    if (verdict.grant == GRANT_REQUEST && rules->unlisted == VERDICT_ASK)
        verdict.outcome = VERDICT_ASK;
    return verdict;
}

struct verdict net_check_name(const struct net_rules *rules, const struct host *name)
{
    return check_host(rules, name, 0);
}

bool net_denies(const struct net_rules *rules, const struct endpoint *target)
{
    return search_host(rules, &target->host, target->port).deny.rule != NULL;
}

static struct verdict check_other_name(const struct net_rules *rules, const struct endpoint *target,
                                       const struct host *name)
{
    struct findings found = search_host(rules, name, target->port);
    if (found.deny.rule) {
        struct verdict verdict = denied_by(found.deny);
        verdict.reason = "a rule denies the TLS server name";
        return verdict;
    }
    if (target->host.is_address || host_is_loopback(&target->host))
        return allowed_without_rule("network.sni");
    if (found.named.rule || found.broad.rule)
        return allowed_by(found.named.rule ? found.named : found.broad);
    /* The upstream proxy sees this hello too, and decides on unlisted names itself. */
    if (net_check(rules, target).outcome == VERDICT_UPSTREAM)
        return allowed_without_rule("network.sni");
    struct verdict verdict = denial("network.sni", "no rule allows the TLS server name", NULL);
    verdict.grant = GRANT_DOMAIN;
    return verdict;
}

struct verdict net_check_sni(const struct net_rules *rules, const struct endpoint *target,
                             const struct host *server_name)
{
    if (rules->sni == SNI_OFF || (server_name && host_equal(server_name, &target->host)))
        return allowed_without_rule("network.sni");
    if (rules->sni == SNI_ENFORCE)
        return server_name ? check_other_name(rules, target, server_name)
                           : allowed_without_rule("network.sni");
    struct verdict verdict = denied_by((struct hit){"network.sni", &rules->network->sni});
    verdict.reason = server_name ? "the TLS server name differs from the target"
                                 : "the TLS hello names no server";
    if (!verdict.origin.managed)
        verdict.advice = "connect by the server's own name, or set network.sni to \"enforce\"";
    return verdict;
}

static bool is_outside_countries(const struct table *countries, const char *country)
{
    return countries->count > 0 && !number_rule(countries, country_number(country));
}

/* An entry of allowedCountries from the managed policy or from `always`. There must be one. */
static const struct rule *managed_country(const struct net_rules *rules)
{
    const struct rule *rule = rules->network->allowed_countries.items;
    while (!rule->origin.managed)
        rule++;
    return rule;
}

static struct verdict check_country(const struct net_rules *rules, const char *country)
{
    bool managed = is_outside_countries(&rules->managed_countries, country);
    if (!managed && !is_outside_countries(&rules->allowed_countries, country))
        return allowed_without_rule(ALLOWED_ADDRESSES);
    return denial(
        "network.allowedCountries",
        country[0] ? "its address is not in an allowed country"
                   : "the country of its address is unknown",
        managed ? verdict_of_rule(VERDICT_DENY, KIND_URL, NULL, managed_country(rules), GRANT_NONE)
                      .advice
                : "add the country to network.allowedCountries, or use a database in "
                  "network.geoipDatabases that has the address");
}

/* Whether the hosts file or a rule shows that this name is meant to lead to this special
 * address. */
static bool is_intended_address(const struct net_rules *rules, const struct endpoint *target,
                                const struct address_facts *facts)
{
    struct address inner;
    struct findings found = {0};
    /* Block lists point names at 0.0.0.0 to stop them, but a connection to it reaches this host. */
    if (address_classify(&facts->address) == CLASS_UNSPECIFIED)
        return false;
    if (facts->source == ADDRESS_FROM_HOSTS)
        return true;
    if (facts->source == ADDRESS_FROM_OWN_ENTRY)
        search_text(rules, target->host.text, target->port, &found);
    else if (facts->source == ADDRESS_FROM_DNS && address_embedded(&facts->address, &inner))
        search_one_address(rules, &inner, target->port, &found); /* DNS64 made this form */
    return found.named.rule != NULL;
}

struct verdict net_check_address(const struct net_rules *rules, const struct endpoint *target,
                                 const struct address_facts *facts)
{
    struct findings found = {0};
    search_address(rules, &facts->address, target->port, &found);
    note_deny(&found, "network.deniedCountries",
              number_rule(&rules->denied_countries, country_number(facts->country)));
    note_deny(&found, "network.deniedASNs", number_rule(&rules->denied_asns, facts->asn));
    if (found.deny.rule)
        return denied_by(found.deny);
    const char *reason = special_address_reason(rules, &facts->address);
    if (!reason && facts->own && !rules->open)
        reason = "it leads to an address of this host";
    if (reason && !found.named.rule && !is_intended_address(rules, target, facts))
        return denied_special_address(reason);
    if (host_is_loopback(&target->host) && number_rule(&rules->bridged_ports, target->port))
        return allowed_without_rule(LOCAL_PORTS); /* loopback has no country */
    return check_country(rules, facts->country);
}
