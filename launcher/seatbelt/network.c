/* The command shares the host's network, so each port that it may use is named. Seatbelt knows two
 * hosts, `localhost` and `*`; all that needs more goes through the proxy. */
#include "launcher/seatbelt/sections.h"

#include "base/text.h"
#include "launcher/seatbelt/syntax.h"
#include "policy/net/shared_loopback.h"
#include <string.h>

#define RESOLVER_SOCKET "/private/var/run/mDNSResponder"

static const char host_network[] =
    "(allow network-outbound (remote ip \"*:*\") (literal \"" RESOLVER_SOCKET "\")\n"
    "  (control-name \"com.apple.netsrc\"))\n"
    "(allow network-bind network-inbound (local ip \"*:*\"))\n"
    "(allow system-socket)\n"
    "(allow mach-lookup\n"
    "  (global-name \"com.apple.dnssd.service\")\n"
    "  (global-name \"com.apple.networkd\")\n"
    "  (global-name \"com.apple.SystemConfiguration.DNSConfiguration\")\n"
    "  (global-name \"com.apple.SystemConfiguration.configd\"))\n";

/* Binding creates a file, so the write rules decide on it. */
static const char unix_sockets[] =
    "(allow system-socket (socket-domain AF_UNIX)\n"
    "  (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))\n"
    "(allow network-bind network-inbound (subpath \"/\"))\n";

static void add_open_loopback(const struct seatbelt_profile *profile, struct buffer *out)
{
    const struct policy_network *network = &profile->ruleset->policy->network;
    const struct net_rules *rules = profile->ruleset->network;
    struct strvec filters = {0};
    if (!shared_loopback_opener(network, rules))
        return;
    buffer_add_text(out, "(allow network-outbound (remote ip \"localhost:*\"))\n");
    for (size_t i = 0; i < network->denied_domains.count; i++) {
        const char *colon = strrchr(network->denied_domains.items[i].text, ':');
        uint64_t port;
        if (colon && text_number(colon + 1, strlen(colon + 1), UINT16_MAX, &port) &&
            shared_loopback_denies(rules, (uint16_t)port))
            strvec_printf(&filters, "(remote ip \"localhost:%u\")", (unsigned)port);
    }
    sbpl_add_rule(out, &(struct sbpl_rule){"deny network-outbound", .tag = profile->tag}, &filters);
}

static void add_ports(const struct port_plan *port_plan, struct buffer *out)
{
    struct strvec outbound = {0}, inbound = {0};
    strvec_printf(&outbound, "(remote tcp \"localhost:%u\")", port_plan->http_port);
    if (port_plan->socks_port != port_plan->http_port)
        strvec_printf(&outbound, "(remote tcp \"localhost:%u\")", port_plan->socks_port);
    for (size_t i = 0; i < port_plan->local_count; i++)
        strvec_printf(&outbound, "(remote tcp \"localhost:%u\")", port_plan->local[i]);
    for (size_t i = 0; i < port_plan->exposed.count; i++) {
        const struct port_map *map = &port_plan->exposed.items[i];
        strvec_printf(&outbound, "(remote tcp \"localhost:%u\")", map->inner);
        strvec_printf(&inbound, "(local tcp \"%s:%u\")",
                      address_is_loopback(&map->address) ? "localhost" : "*", map->inner);
    }
    if (port_plan->exposed.automatic)
        strvec_add(&inbound, "(local tcp \"localhost:*\")");
    sbpl_add_rule(out, &(struct sbpl_rule){"allow network-outbound"}, &outbound);
    sbpl_add_rule(out, &(struct sbpl_rule){"allow network-bind network-inbound"}, &inbound);
}

/* The resolver's socket would carry names out past the proxy. */
static void add_sockets(const struct seatbelt_profile *profile, struct buffer *out)
{
    struct strvec filters = {0};
    buffer_add_text(out, unix_sockets);
    if (profile->ruleset->policy->network.allow_all_unix_sockets.on)
        sbpl_add_filter(&filters, "subpath", "/");
    FS_EACH (rule, profile->rules, FS_ALLOW_SOCKET, FS_ALLOW_SOCKET)
        sbpl_add_path(&filters, rule->base, rule->glob, 0);
    sbpl_add_rule(out,
                  &(struct sbpl_rule){"allow network-outbound",
                                      "(require-not (literal \"" RESOLVER_SOCKET "\"))"},
                  &filters);
}

void seatbelt_add_network(const struct seatbelt_profile *profile, struct buffer *out)
{
    const struct net_rules *rules = profile->ruleset->network;
    const struct policy_network *network = &profile->ruleset->policy->network;
    buffer_add_text(out, "\n; Network\n");
    add_sockets(profile, out);
    /* Go, pip and Apple's frameworks verify certificates through this service. It can fetch URLs
     * that a certificate names, so a sandbox with no network doesn't get it. */
    if (network->allowed_domains.count || network->allowed_requests.count ||
        net_rules_may_allow_addresses(rules) || profile->port_plan->mode == NET_HOST)
        buffer_add_text(out, "(allow mach-lookup (global-name \"com.apple.trustd.agent\"))\n");
    if (profile->port_plan->mode == NET_HOST) {
        buffer_add_text(out, host_network);
        return;
    }
    if (network->allow_local_binding.on)
        buffer_add_text(out, "(allow network-bind network-inbound (local ip \"localhost:*\"))\n");
    add_open_loopback(profile, out);
    add_ports(profile->port_plan, out);
}
