/* Checks the entries of the network section, and compiles them into hash tables. */
#include "policy/net/net_compiled.h"

#include "base/ascii.h"
#include "base/text.h"
#include "policy/net/proxy_url.h"
#include <ctype.h>
#include <string.h>
#include <strings.h>

bool net_domain_rule_valid(const char *text, struct error *error)
{
    struct domain_pattern pattern;
    return domain_pattern_parse(&pattern, text, error);
}

bool net_address_rule_valid(const char *text, struct error *error)
{
    struct address_range range;
    return address_range_parse(&range, text, error);
}

bool net_proxy_url_valid(const char *text, struct error *error)
{
    struct proxy_url url;
    return proxy_url_is_none(text) || proxy_url_parse(&url, text, NULL, error);
}

/* Accepts ISO 3166-1 codes, including the user-assigned ones: GeoIP databases use XK for Kosovo. */
static bool is_country(const char *text)
{
    static const char assigned[] =
        "AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ "
        "BR BS BT BV BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM "
        "DO DZ EC EE EG EH ER ES ET FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS "
        "GT GU GW GY HK HM HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN "
        "KP KR KW KY KZ LA LB LC LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ "
        "MR MS MT MU MV MW MX MY MZ NA NC NE NF NG NI NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM "
        "PN PR PS PT PW PY QA RE RO RS RU RW SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV "
        "SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO TR TT TV TW TZ UA UG UM US UY UZ VA VC VE VG VI "
        "VN VU WF WS YE YT ZA ZM ZW ";
    const char code[] = {(char)toupper(text[0]), (char)toupper(text[1]), '\0'};
    return strstr(assigned, code) || code[0] == 'X' || (code[0] == 'Q' && code[1] >= 'M') ||
           text_equal(code, "AA") || text_equal(code, "ZZ");
}

bool net_country_rule_valid(const char *text, struct error *error)
{
    if (strlen(text) != 2 || strspn(text, LETTERS) != 2)
        return fail(error, "\"%.80s\" is not a two-letter country code such as \"DE\"", text);
    if (country_number(text) == country_number("UK"))
        return fail(error, "\"%s\" would match nothing; write \"GB\"", text);
    if (!is_country(text))
        return fail(error, "\"%s\" is not a country code; list each country by its ISO 3166-1 code",
                    text);
    return true;
}

static bool add_number(struct net_rules *rules, struct table *table, uint32_t number,
                       const struct rule *rule, struct error *error)
{
    struct number_entry *entry = table_find(table, &number, sizeof number);
    if (entry) {
        if (rule->origin.managed)
            entry->rule = rule;
        return true;
    }
    entry = arena_alloc(&rules->arena, 1, sizeof *entry);
    if (!entry)
        return fail_memory(error);
    *entry = (struct number_entry){{&entry->number, sizeof number}, number, rule};
    return table_add(table, &entry->key) || fail_memory(error);
}

static bool add_allowed_host(struct net_rules *rules, struct domain_pattern pattern,
                             const struct rule *rule, struct error *error)
{
    if (!domain_set_add(&rules->domains, &pattern, rule, false))
        return fail_memory(error);
    bool local = pattern.reach == DOMAIN_EXACT && host_is_loopback(&pattern.host);
    rules->allows_addresses |= pattern.reach == DOMAIN_ANY || (pattern.host.is_address && !local);
    if (pattern.port)
        return add_number(rules, local ? &rules->bridged_ports : &rules->named_ports, pattern.port,
                          rule, error);
    if (local)
        rules->any_local_port = rule;
    if (pattern.reach == DOMAIN_ANY)
        rules->any_host = rule;
    return true;
}

static bool add_allowed_domain(struct net_rules *rules, const struct rule *rule,
                               struct error *error)
{
    struct domain_pattern pattern;
    return domain_pattern_parse(&pattern, rule->text, error) &&
           add_allowed_host(rules, pattern, rule, error);
}

static bool add_allowed_request(struct net_rules *rules, const struct rule *rule,
                                struct error *error)
{
    struct request_rule parsed;
    return request_rule_parse(&parsed, rule->text, error) &&
           add_allowed_host(rules, parsed.host, rule, error) &&
           (request_set_add(&rules->requests, &parsed, rule, false) || fail_memory(error));
}

static bool add_denied_request(struct net_rules *rules, const struct rule *rule,
                               struct error *error)
{
    struct request_rule parsed;
    return request_rule_parse(&parsed, rule->text, error) &&
           (request_set_add(&rules->requests, &parsed, rule, true) || fail_memory(error));
}

static bool add_denied_domain(struct net_rules *rules, const struct rule *rule, struct error *error)
{
    struct domain_pattern pattern;
    return domain_pattern_parse(&pattern, rule->text, error) &&
           (domain_set_add(&rules->domains, &pattern, rule, true) || fail_memory(error));
}

static bool add_allowed_address(struct net_rules *rules, const struct rule *rule,
                                struct error *error)
{
    rules->allows_addresses = true;
    return address_set_add(&rules->allowed_addresses, rule, error);
}

static bool add_denied_address(struct net_rules *rules, const struct rule *rule,
                               struct error *error)
{
    return address_set_add(&rules->denied_addresses, rule, error);
}

bool net_listed_ports_are_off(const struct policy_network *network)
{
    return network->allow_local_outbound.set && !network->allow_local_outbound.on;
}

/* Listing a port is enough to allow it. `"allowLocalOutbound": false` cancels the ports from policy
 * files, but not those from flags. */
static bool add_local_port(struct net_rules *rules, const struct rule *rule, struct error *error)
{
    uint64_t port;
    if (!text_number(rule->text, strlen(rule->text), UINT16_MAX, &port) || port == 0)
        return fail(error, "\"%.80s\" is not a port from 1 to 65535", rule->text);
    bool off = net_listed_ports_are_off(rules->network) && !origin_is_flag(&rule->origin);
    if (off || rules->role == NET_FOR_SERVICE)
        return true;
    return add_number(rules, &rules->local_ports, (uint32_t)port, rule, error) &&
           add_number(rules, &rules->bridged_ports, (uint32_t)port, rule, error);
}

/* The managed policy's list is kept separate, so that a user's entries can't widen it. */
static bool add_allowed_country(struct net_rules *rules, const struct rule *rule,
                                struct error *error)
{
    struct table *table =
        rule->origin.managed ? &rules->managed_countries : &rules->allowed_countries;
    return net_country_rule_valid(rule->text, error) &&
           add_number(rules, table, country_number(rule->text), rule, error);
}

static bool add_denied_country(struct net_rules *rules, const struct rule *rule,
                               struct error *error)
{
    return net_country_rule_valid(rule->text, error) &&
           add_number(rules, &rules->denied_countries, country_number(rule->text), rule, error);
}

static bool add_denied_asn(struct net_rules *rules, const struct rule *rule, struct error *error)
{
    const char *digits = rule->text + (strncasecmp(rule->text, "AS", 2) == 0 ? 2 : 0);
    uint64_t asn;
    if (!text_number(digits, strlen(digits), UINT32_MAX, &asn) || asn == 0)
        return fail(error, "\"%.80s\" is not an AS number such as 64500", rule->text);
    return add_number(rules, &rules->denied_asns, (uint32_t)asn, rule, error);
}

#define LIST(member) offsetof(struct policy_network, member)

static const struct list_field {
    const char *name;
    size_t offset;
    bool (*add)(struct net_rules *rules, const struct rule *rule, struct error *error);
    bool restricts;
} list_fields[] = {
    {"allowedDomains", LIST(allowed_domains), add_allowed_domain, false},
    {"deniedDomains", LIST(denied_domains), add_denied_domain, true},
    {"allowedRequests", LIST(allowed_requests), add_allowed_request, true},
    {"deniedRequests", LIST(denied_requests), add_denied_request, true},
    {"allowedAddresses", LIST(allowed_addresses), add_allowed_address, false},
    {"deniedAddresses", LIST(denied_addresses), add_denied_address, true},
    {"allowLocalOutboundPorts", LIST(allow_local_outbound_ports), add_local_port, false},
    {"allowedCountries", LIST(allowed_countries), add_allowed_country, true},
    {"deniedCountries", LIST(denied_countries), add_denied_country, true},
    {"deniedASNs", LIST(denied_asns), add_denied_asn, true},
};

static bool fail_at(const struct rule *rule, const char *field, struct error *error)
{
    AUTO_BUFFER struct buffer where = {0};
    origin_describe(&rule->origin, &where);
    return fail_within(error, "%s: network.%s", buffer_text(&where), field);
}

struct restrictions {
    bool any, managed;
};

static bool add_lists(struct net_rules *rules, struct restrictions *found, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(list_fields); i++) {
        const struct list_field *field = &list_fields[i];
        const struct rule_list *list = (const void *)((const char *)rules->network + field->offset);
        for (size_t j = 0; j < list->count; j++) {
            if (!field->add(rules, &list->items[j], error))
                return fail_at(&list->items[j], field->name, error);
            found->any |= field->restricts;
            found->managed |= field->restricts && list->items[j].origin.managed;
        }
    }
    return true;
}

static bool add_git_rules(struct net_rules *rules, const struct policy *policy,
                          struct restrictions *found, struct error *error)
{
    if (!git_rules_build(&rules->git, &policy->git, error))
        return false;
    found->any |= rules->git.count || policy_uses_gateway(policy);
    found->managed |= policy_uses_gateway(policy) && policy->ssh.mode.origin.managed;
    for (size_t i = 0; i < rules->git.count; i++) {
        const struct git_entry *entry = &rules->git.entries[i];
        rules->allows_addresses |= entry->remote.server.host.is_address;
        if (!add_number(rules, &rules->named_ports, entry->remote.server.port, entry->rule, error))
            return false;
    }
    return true;
}

/* Returns the index of the field's value in `words`, 0 if the field isn't set, or -1 for an unknown
 * value. */
static int parse_choice(const struct rule *rule, const char *field, const char *const words[3],
                        struct error *error)
{
    for (int i = 0; i < 3; i++)
        if (!rule->text || !rule->text[0] || strcasecmp(rule->text, words[i]) == 0)
            return i;
    error_set(error, "write \"%s\", \"%s\" or \"%s\"", words[0], words[1], words[2]);
    fail_at(rule, field, error);
    return -1;
}

/* The service takes its upstream and databases from the top level, whatever a client's file has. */
static const char *where_to_set(const struct net_rules *rules)
{
    return rules->role == NET_FOR_SERVICE ? " in the top-level policy" : "";
}

static bool read_choices(struct net_rules *rules, struct error *error)
{
    static const char *const modes[] = {"transparent", "proxy", "host"};
    static const char *const sni_modes[] = {"enforce", "strict", "off"};
    static const char *const actions[] = {"deny", "proxy", "ask"};
    static const enum verdict_outcome outcomes[] = {VERDICT_DENY, VERDICT_UPSTREAM, VERDICT_ASK};
    const struct policy_network *network = rules->network;
    int mode = parse_choice(&network->mode, "mode", modes, error);
    int sni = parse_choice(&network->sni, "sni", sni_modes, error);
    int action = parse_choice(&network->default_action, "defaultAction", actions, error);
    if (mode < 0 || sni < 0 || action < 0)
        return false;
    rules->mode = (enum net_mode)mode;
    rules->sni = (enum sni_mode)sni;
    rules->unlisted = outcomes[action];
    if (rules->unlisted != VERDICT_UPSTREAM || proxy_url_is_set(network->upstream_proxy.text))
        return true;
    error_set(error, "\"proxy\" needs network.upstreamProxy; set it%s, or write \"deny\"",
              where_to_set(rules));
    return fail_at(&network->default_action, "defaultAction", error);
}

static bool check_databases(const struct net_rules *rules, struct error *error)
{
    const struct policy_network *network = rules->network;
    const struct {
        const char *name;
        const struct rule_list *list;
    } needs[] = {
        {"allowedCountries", &network->allowed_countries},
        {"deniedCountries", &network->denied_countries},
        {"deniedASNs", &network->denied_asns},
    };
    for (size_t i = 0; i < COUNT_OF(needs) && network->geoip_databases.count == 0; i++) {
        if (needs[i].list->count == 0)
            continue;
        error_set(error, "this needs a database; list an .mmdb file in network.geoipDatabases%s",
                  where_to_set(rules));
        return fail_at(&needs[i].list->items[0], needs[i].name, error);
    }
    return true;
}

/* These settings count as restrictions. Like deny rules, they work only on traffic that goes
 * through the proxy. */
static void note_settings(const struct net_rules *rules, struct restrictions *found)
{
    const struct policy_network *network = rules->network;
    const struct opt_bool *outbound = &network->allow_local_outbound;
    const struct opt_bool *binding = &network->allow_local_binding;
    const struct {
        bool restricts;
        const struct origin *origin;
    } settings[] = {
        {outbound->set && !outbound->on, &outbound->origin},
        {binding->origin.managed && !binding->on, &binding->origin},
        {rules->sni == SNI_STRICT, &network->sni.origin},
        {proxy_url_is_set(network->parent_proxy.text), &network->parent_proxy.origin},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        found->any |= settings[i].restricts;
        found->managed |= settings[i].restricts && settings[i].origin->managed;
    }
}

static void resolve_mode(struct net_rules *rules, const struct policy *policy,
                         struct restrictions found)
{
    const struct rule *mode = &policy->network.mode;
    /* On the host's network any client could bypass a managed rule. */
    if (rules->mode == NET_HOST && found.managed && !mode->origin.managed)
        rules->mode = NET_TRANSPARENT;
    bool ssh_rules = policy->ssh.allowed_hosts.count > 0 || policy->ssh.denied_hosts.count > 0;
    bool namespace_wanted = mode->text && mode->text[0] && rules->mode != NET_HOST;
    rules->open = rules->role == NET_FOR_SANDBOX && rules->any_host && !found.any && !ssh_rules &&
                  !namespace_wanted;
    if (rules->open)
        rules->mode = NET_HOST;
    bool allow_list =
        policy->network.allowed_domains.count || policy->network.allowed_addresses.count;
    rules->limits = found.any || (allow_list && !rules->any_host);
}

struct net_rules *net_rules_build(const struct policy *policy, enum net_role role,
                                  struct error *error)
{
    struct net_rules *rules = allocate(sizeof *rules, error);
    if (!rules)
        return NULL;
    rules->network = &policy->network;
    rules->role = role;
    const struct opt_bool *outbound = &policy->network.allow_local_outbound;
    if (outbound->set && !outbound->on && outbound->origin.managed)
        rules->no_loopback = (struct rule){"false", outbound->origin};
    struct restrictions found = {.any = policy->secrets.count > 0};
    if (!read_choices(rules, error) || !add_lists(rules, &found, error) ||
        !add_git_rules(rules, policy, &found, error) || !check_databases(rules, error) ||
        !package_rules_build(&rules->packages, &policy->packages, error)) {
        net_rules_free(rules);
        return NULL;
    }
    found.any |= rules->packages.field != NULL;
    found.managed |= rules->packages.managed;
    note_settings(rules, &found);
    resolve_mode(rules, policy, found);
    return rules;
}

void net_rules_free(struct net_rules *rules)
{
    if (!rules)
        return;
    struct table *tables[] = {
        &rules->local_ports,   &rules->allowed_countries, &rules->managed_countries,
        &rules->denied_asns,   &rules->denied_countries,  &rules->named_ports,
        &rules->bridged_ports,
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_free(tables[i]);
    domain_set_free(&rules->domains);
    request_set_free(&rules->requests);
    package_rules_free(&rules->packages);
    git_rules_free(&rules->git);
    address_set_free(&rules->allowed_addresses);
    address_set_free(&rules->denied_addresses);
    arena_free(&rules->arena);
    free(rules);
}

enum net_mode net_rules_mode(const struct net_rules *rules)
{
    return rules->mode;
}

bool net_rules_avoidable(const struct net_rules *rules)
{
    return rules->mode == NET_HOST && rules->limits;
}

const struct rule *net_rules_open_by(const struct net_rules *rules)
{
    return rules->open ? rules->any_host : NULL;
}

enum sni_mode net_rules_sni(const struct net_rules *rules)
{
    return rules->sni;
}

static int compare_ports(const void *a, const void *b)
{
    return *(const uint16_t *)a - *(const uint16_t *)b;
}

static size_t list_ports(const struct net_rules *rules, const struct table *table, bool local,
                         uint16_t *ports, size_t most)
{
    struct endpoint loopback = {.host.text = "localhost"};
    size_t count = 0;
    for (size_t i = 0; i < table->capacity; i++) {
        const struct number_entry *entry = (const void *)table->items[i];
        if (!entry)
            continue;
        loopback.port = (uint16_t)entry->number;
        if (local && net_denies(rules, &loopback))
            continue;
        if (count < most)
            ports[count] = (uint16_t)entry->number;
        count++;
    }
    if (most > 0)
        qsort(ports, count < most ? count : most, sizeof *ports, compare_ports);
    return count;
}

size_t net_rules_ports(const struct net_rules *rules, uint16_t *ports, size_t most)
{
    return list_ports(rules, &rules->named_ports, false, ports, most);
}

size_t net_rules_local_ports(const struct net_rules *rules, uint16_t *ports, size_t most)
{
    return list_ports(rules, &rules->bridged_ports, true, ports, most);
}

const struct rule *net_rules_any_local_port(const struct net_rules *rules)
{
    return rules->any_local_port;
}

bool net_rules_may_allow_addresses(const struct net_rules *rules)
{
    return rules->allows_addresses || rules->unlisted != VERDICT_DENY;
}

const struct git_rules *net_rules_git(const struct net_rules *rules)
{
    return &rules->git;
}

const struct request_set *net_rules_requests(const struct net_rules *rules)
{
    return &rules->requests;
}

const struct package_rules *net_rules_packages(const struct net_rules *rules)
{
    return &rules->packages;
}
