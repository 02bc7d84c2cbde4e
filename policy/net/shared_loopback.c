#include "policy/net/shared_loopback.h"

#include "policy/net/port_map.h"
#include <string.h>

bool shared_loopback_denies(const struct net_rules *rules, uint16_t port)
{
    static const char *const names[] = {"localhost", "127.0.0.1", "::1"};
    struct endpoint target = {.port = port};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!host_parse(&target.host, names[i], strlen(names[i]), &error) ||
            net_denies(rules, &target))
            return true;
    return false;
}

const char *shared_loopback_opener(const struct policy_network *network,
                                   const struct net_rules *rules)
{
    const struct opt_bool *outbound = &network->allow_local_outbound;
    if (shared_loopback_denies(rules, 0))
        return NULL;
    if (!outbound->set)
        return network->allow_local_binding.on ? "network.allowLocalBinding" : NULL;
    /* If ports are listed, the setting opens no others. */
    return outbound->on && !network->allow_local_outbound_ports.count ? "network.allowLocalOutbound"
                                                                      : NULL;
}

static bool is_exposed(const struct policy_network *network, uint16_t port)
{
    struct port_maps maps = {0};
    struct error ignored;
    bool exposed =
        ports_add_policy(&maps, &network->expose_ports, &ignored) && ports_has_inner(&maps, port);
    ports_free(&maps);
    return exposed;
}

const char *shared_loopback_find(const struct policy_network *network,
                                 const struct net_rules *rules, const struct endpoint *target)
{
    if (!host_is_loopback(&target->host) || target->port == 0)
        return NULL;
    if (is_exposed(network, target->port))
        return "network.exposePorts";
    return shared_loopback_denies(rules, target->port) ? NULL
                                                       : shared_loopback_opener(network, rules);
}
