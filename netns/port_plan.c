#include "netns/port_plan.h"

#include "netns/binding.h"

/* These ports are unassigned and privileged, so the command could not have bound them itself. */
#define FIRST_SPARE_PORT 1011
#define LAST_SPARE_PORT 1020

static bool is_local(const struct port_plan *port_plan, uint16_t port)
{
    for (size_t i = 0; i < port_plan->local_count; i++)
        if (port_plan->local[i] == port)
            return true;
    return false;
}

static bool is_used(const struct port_plan *port_plan, uint16_t port)
{
    return port == port_plan->http_port || port == port_plan->socks_port ||
           is_local(port_plan, port) || ports_has_inner(&port_plan->exposed, port);
}

uint16_t port_plan_listen_spare(const struct port_plan *port_plan, int fd,
                                const struct address *address)
{
    for (uint16_t port = FIRST_SPARE_PORT; port_plan->mode != NET_HOST && port <= LAST_SPARE_PORT;
         port++)
        if (!is_used(port_plan, port) && listen_on(fd, address, port))
            return port;
    struct address bound;
    uint16_t port;
    return listen_on(fd, address, 0) && bound_address(fd, &bound, &port) ? port : 0;
}

static bool choose_local(struct port_plan *port_plan, const struct net_rules *rules,
                         const struct sink *sink, struct error *error)
{
    uint16_t listed[PORTS_MAX];
    size_t count = net_rules_local_ports(rules, listed, PORTS_MAX);
    if (count > PORTS_MAX)
        return fail(error, "network.allowLocalOutboundPorts lists %zu ports; the limit is %d",
                    count, PORTS_MAX);
    for (size_t i = 0; i < count; i++) {
        if (ports_has_inner(&port_plan->exposed, listed[i]))
            sink_warn(sink,
                      "port %u is exposed, so in the sandbox it is the command's own and not the "
                      "host's; to have both, run the server on another port with -p OUTER:INNER",
                      listed[i]);
        else if (!is_local(port_plan, listed[i]))
            port_plan->local[port_plan->local_count++] = listed[i];
    }
    return true;
}

/* If the proxy's fixed port is taken, the proxy moves, since its clients find it through the
 * variables on any port. */
static uint16_t choose_proxy(const struct port_plan *port_plan, const char *field,
                             const struct opt_u64 *fixed, const struct sink *sink)
{
    uint16_t port = (uint16_t)fixed->value;
    bool local = is_local(port_plan, port);
    if (!local && !ports_has_inner(&port_plan->exposed, port))
        return port;
    sink_warn(sink, "network.%s is %u, which is also %s, so the proxy uses another port; change %s",
              field, port, local ? "in network.allowLocalOutboundPorts" : "exposed with -p", field);
    return 0;
}

static void warn_of_bare_localhost(const struct ruleset *ruleset, const struct sink *sink)
{
    const struct rule *entry = net_rules_any_local_port(ruleset->network);
    if (entry)
        sink_warn(sink,
                  "\"%s\" in network.allowedDomains opens every port of the host's loopback, but "
                  "only to clients that use the proxy for it; "
                  "list the ports in network.allowLocalOutboundPorts instead",
                  entry->text);
}

static void warn_of_host_mode(const struct net_rules *rules, const struct sink *sink)
{
    if (net_rules_avoidable(rules))
        sink_warn(sink,
                  "network.mode is \"host\", so the network rules apply only to clients that obey "
                  "the proxy variables");
}

bool port_plan_make(struct port_plan *port_plan, const struct ruleset *ruleset,
                    const struct bridge_options *options, const struct sink *sink,
                    struct error *error)
{
    const struct policy_network *network = &ruleset->policy->network;
    *port_plan = (struct port_plan){.mode = net_rules_mode(ruleset->network)};
    if (!ports_parse(&port_plan->exposed, options->ports, error) ||
        !ports_add_policy(&port_plan->exposed, &network->expose_ports, error))
        return false;
    port_plan->exposed_elsewhere = options->ports_on_host;
    if (options->ports_on_host)
        ports_free(&port_plan->exposed);
    if (port_plan->mode != NET_HOST && !choose_local(port_plan, ruleset->network, sink, error))
        return false;
    if (port_plan->mode == NET_HOST)
        warn_of_host_mode(ruleset->network, sink);
    else if (!net_rules_local_ports(ruleset->network, NULL, 0))
        warn_of_bare_localhost(ruleset, sink);
    port_plan->http_port =
        choose_proxy(port_plan, "httpProxyPort", &network->http_proxy_port, sink);
    port_plan->socks_port =
        choose_proxy(port_plan, "socksProxyPort", &network->socks_proxy_port, sink);
    return true;
}

void port_plan_free(struct port_plan *port_plan)
{
    ports_free(&port_plan->exposed);
}

static void describe_port_plan(const struct port_plan *port_plan, struct buffer *out)
{
    static const char *const modes[] = {
        [NET_TRANSPARENT] = "its own; every TCP client goes through the filter",
        [NET_PROXY] = "its own; only clients that obey the proxy variables get out",
        [NET_HOST] = "the host's; only clients that obey the proxy variables are filtered",
    };
    buffer_printf(out, "network: %s\n", modes[port_plan->mode]);
    if (port_plan->http_port)
        buffer_printf(out, "  HTTP proxy on 127.0.0.1:%u\n", port_plan->http_port);
    if (port_plan->socks_port)
        buffer_printf(out, "  SOCKS5 proxy on 127.0.0.1:%u\n", port_plan->socks_port);
    for (size_t i = 0; i < port_plan->local_count; i++)
        buffer_printf(out, "  localhost:%u leads to the host's\n", port_plan->local[i]);
    for (size_t i = 0; i < port_plan->exposed.count; i++) {
        char outer[ENDPOINT_TEXT_SIZE];
        port_map_format(&port_plan->exposed.items[i], outer);
        buffer_printf(out, "  the host's %s leads to port %u\n", outer,
                      port_plan->exposed.items[i].inner);
    }
    if (port_plan->exposed.automatic)
        buffer_add_text(out,
                        "  the host's 127.0.0.1 leads to each port that a server listens on\n");
}

bool bridge_describe(const struct ruleset *ruleset, const struct bridge_options *options,
                     struct buffer *out, struct error *error)
{
    static const struct sink silent = {0};
    struct port_plan port_plan;
    bool made = port_plan_make(&port_plan, ruleset, options, &silent, error);
    if (made)
        describe_port_plan(&port_plan, out);
    port_plan_free(&port_plan);
    return made && (!out->failed || fail_memory(error));
}
