#include "netns/bridge.h"

#include "base/fd.h"
#include "netns/binding.h"
#include "netns/channel.h"
#include "netns/java_proxy.h"
#include "netns/linux/client_names.h"
#include "netns/linux/expose.h"
#include "netns/linux/low_ports.h"
#include "netns/linux/port_watch.h"
#include "netns/linux/resolver_files.h"
#include "netns/linux/transparent.h"
#include "netns/variables.h"
#include "proxy/io/acceptor.h"
#include <errno.h>
#include <string.h>
#include <strings.h>

struct bridge {
    struct services services;
    struct bridge_options options;
    struct port_plan port_plan;
    struct exposure *exposure;
    struct low_ports low_ports;
    struct local_ports *local_ports;
    struct transparent *transparent;
    struct resolver_files files;
    struct proxy_access access;
    struct client_names client_names;
    int peer, diag;
};

static void on_failed(void *argument, const struct error *error)
{
    const struct bridge *bridge = argument;
    bridge->options.failed(bridge->options.argument, error);
    socket_client_stop(bridge->services.socket_client);
}

/* Clients take a name in NO_PROXY to cover the names under it. In proxy mode those would then be
 * out of reach, as pkg.go.dev would be on a machine called "dev". */
static bool hides_allowed_domain(const struct bridge *bridge, const char *name)
{
    const struct rule_list *allowed = &bridge->services.ruleset->policy->network.allowed_domains;
    size_t length = strlen(name);
    for (size_t i = 0; bridge->port_plan.mode == NET_PROXY && i < allowed->count; i++) {
        const char *domain = allowed->items[i].text;
        size_t end = strcspn(domain, ":");
        if (end > length && domain[end - length - 1] == '.' &&
            strncasecmp(domain + end - length, name, length) == 0)
            return true;
    }
    return false;
}

/* A rule that names the machine itself is meant for the host, which only the proxy reaches. */
static bool is_named_by_rule(const struct bridge *bridge, const struct host *name)
{
    struct verdict verdict = net_check_name(bridge->services.ruleset->network, name);
    return verdict_allows(&verdict) && verdict.pattern && !strchr(verdict.pattern, '*');
}

static void on_set_up(void *argument)
{
    const struct bridge *bridge = argument;
    struct proxy_access access = bridge->access;
    struct host own;
    if (machine_name(&own) && !is_named_by_rule(bridge, &own) &&
        !hides_allowed_domain(bridge, own.text))
        access.own_name = own.text;
    AUTO_STRVEC struct strvec variables = {0};
    struct error error;
    proxy_variables(bridge->services.ruleset->context.environment, &access, &variables);
    if (bridge->port_plan.mode == NET_PROXY)
        java_proxy_variable(bridge->services.ruleset, &access, &variables);
    sink_debug(bridge->services.sink, "the proxy serves HTTP on port %u and SOCKS5 on port %u",
               bridge->access.http_port, bridge->access.socks_port);
    /* If the sandbox has already ended, the failed send is not a network error. */
    if (!socket_client_ready(bridge->services.socket_client, &variables, &error) &&
        error.code != EPIPE && error.code != ECONNRESET)
        on_failed(argument, &error);
}

/* If `*port` is 0, this chooses a port and stores it there. */
static bool serve_proxy(struct bridge *bridge, int fd, uint16_t *port, const char *field,
                        struct error *error)
{
    AUTO_FD int listener = fd;
    struct address loopback = loopback_address(AF_INET);
    if (listener < 0)
        return fail_errno(error, "can't make the proxy's socket");
    if (*port && !listen_on(listener, &loopback, *port))
        return fail_errno(error, "the proxy can't listen on network.%s %u", field, *port);
    if (!*port && !(*port = port_plan_listen_spare(&bridge->port_plan, listener, &loopback)))
        return fail_errno(error, "the proxy can't listen in the sandbox");
    return proxy_listen(bridge->services.proxy, fd_take(&listener), error);
}

static bool serve_http(void *argument, int fd, struct error *error)
{
    struct bridge *bridge = argument;
    if (!serve_proxy(bridge, fd, &bridge->access.http_port, "httpProxyPort", error))
        return false;
    if (!bridge->access.socks_port)
        bridge->access.socks_port = bridge->access.http_port;
    return true;
}

static bool serve_socks(void *argument, int fd, struct error *error)
{
    struct bridge *bridge = argument;
    return serve_proxy(bridge, fd, &bridge->access.socks_port, "socksProxyPort", error);
}

static bool protect_proxy(struct bridge *bridge, struct error *error)
{
    struct proxy_access *access = &bridge->access;
    if (bridge_needs_namespace(bridge))
        return true;
    return proxy_access_protect(access, bridge->services.ruleset, error) &&
           (!access->password[0] ||
            proxy_require_password(bridge->services.proxy, PROXY_USER, access->password, error));
}

/* One listener serves both protocols. A second is needed only if SOCKS5 has a port of its own. */
static bool add_proxy_steps(struct bridge *bridge, struct error *error)
{
    struct setup *setup = &bridge->services.setup;
    bridge->access.http_port = bridge->port_plan.http_port;
    bridge->access.socks_port = bridge->port_plan.socks_port;
    bool apart = bridge->access.socks_port && bridge->access.socks_port != bridge->access.http_port;
    return protect_proxy(bridge, error) &&
           setup_add(setup, SOCKET_TCP4, serve_http, bridge, error) &&
           (!apart || setup_add(setup, SOCKET_TCP4, serve_socks, bridge, error));
}

static bool add_transparent_steps(struct bridge *bridge, struct error *error)
{
    if (bridge->port_plan.mode != NET_TRANSPARENT)
        return true;
    bridge->transparent = transparent_new(&bridge->port_plan, &bridge->services, error);
    return bridge->transparent && transparent_start(bridge->transparent, error);
}

static const char *name_client(void *names, int client)
{
    return client_name_of_connection(names, client);
}

/* The socket serves only to explain denials, so a kernel without sock_diag is no error. */
static bool start_watching(void *argument, int fd, struct error *error)
{
    struct bridge *bridge = argument;
    struct services *services = &bridge->services;
    bridge->diag = bridge->client_names.diag = fd;
    proxy_set_naming(services->proxy, name_client, &bridge->client_names);
    if (fd < 0 || !bridge_needs_namespace(bridge))
        return true;
    services->port_watch = port_watch_new(services, &bridge->port_plan, fd);
    return services->port_watch || fail_memory(error);
}

static bool open_services(struct bridge *bridge, struct error *error)
{
    struct services *services = &bridge->services;
    int pair[2];
    services->proxy = proxy_new(services->base, services->ruleset, services->sink, error);
    if (!services->proxy || !channel_open(pair, error))
        return false;
    bridge->peer = pair[1];
    services->socket_client = socket_client_new(services->base, pair[0], error);
    services->setup = (struct setup){services->socket_client, on_set_up, on_failed, bridge};
    return services->socket_client != NULL;
}

/* Forwards a port of the sandbox's loopback to the same port of the host's loopback, through the
 * proxy's checks. */
struct local_port {
    const struct services *services;
    struct acceptor *acceptor;
    sa_family_t family;
    uint16_t number;
};

struct local_ports {
    size_t count;
    struct local_port items[];
};

/* The target is "localhost" and not an address, so the client and the host's server may use
 * different address families. */
static void on_client(void *argument, int fd, const struct sockaddr *peer)
{
    (void)peer;
    const struct local_port *port = argument;
    struct endpoint target = {.host.text = "localhost", .port = port->number};
    proxy_adopt(port->services->proxy, fd, &target);
}

static bool open_port(void *argument, int fd, struct error *error)
{
    struct local_port *port = argument;
    struct address address = loopback_address(port->family);
    if (fd >= 0 && listen_on(fd, &address, port->number)) {
        port->acceptor = acceptor_new(port->services->base, fd, on_client, port, error);
        return port->acceptor != NULL;
    }
    fd_close(&fd);
    bool no_ipv6 = port->family == AF_INET6 && errno != EMFILE && errno != ENFILE;
    return no_ipv6 || fail_errno(error, "can't lead port %u to the host's", port->number);
}

static struct local_ports *local_ports_new(struct services *services,
                                           const struct port_plan *port_plan, struct error *error)
{
    size_t count = port_plan->local_count * 2;
    struct local_ports *ports = allocate(sizeof *ports + count * sizeof *ports->items, error);
    if (!ports)
        return NULL;
    ports->count = count;
    for (size_t i = 0; i < count; i++) {
        bool six = i % 2;
        ports->items[i] =
            (struct local_port){services, NULL, six ? AF_INET6 : AF_INET, port_plan->local[i / 2]};
        if (!setup_add(&services->setup, six ? SOCKET_TCP6 : SOCKET_TCP4, open_port,
                       &ports->items[i], error)) {
            free(ports);
            return NULL;
        }
    }
    return ports;
}

static void local_ports_free(struct local_ports *ports)
{
    for (size_t i = 0; ports && i < ports->count; i++)
        acceptor_free(ports->items[i].acceptor);
    free(ports);
}

/* The requests wait in the channel, so the init finds them as soon as it starts. */
static bool build_bridge(struct bridge *bridge, struct error *error)
{
    struct services *services = &bridge->services;
    if (!port_plan_make(&bridge->port_plan, services->ruleset, &bridge->options, services->sink,
                        error) ||
        !open_services(bridge, error))
        return false;
    bridge->exposure =
        exposure_new(services, &bridge->port_plan.exposed, bridge_needs_namespace(bridge), error);
    if (!bridge->exposure ||
        !low_ports_open(&bridge->low_ports, services, &bridge->port_plan, error))
        return false;
    bridge->local_ports = local_ports_new(services, &bridge->port_plan, error);
    return bridge->local_ports && add_proxy_steps(bridge, error) &&
           setup_add(&services->setup, SOCKET_DIAG, start_watching, bridge, error) &&
           add_transparent_steps(bridge, error) &&
           resolver_files_make(&bridge->files, bridge->port_plan.mode, error);
}

struct bridge *bridge_new(struct event_base *base, const struct ruleset *ruleset,
                          const struct bridge_options *options, const struct sink *sink,
                          struct error *error)
{
    struct bridge *bridge = allocate(sizeof *bridge, error);
    if (!bridge)
        return NULL;
    bridge->services = (struct services){.base = base, .ruleset = ruleset, .sink = sink};
    bridge->options = *options;
    bridge->services.client_names = &bridge->client_names;
    bridge->peer = bridge->diag = bridge->client_names.diag = -1;
    if (build_bridge(bridge, error))
        return bridge;
    bridge_free(bridge);
    return NULL;
}

bool bridge_flush(struct bridge *bridge, const struct flush_limits *limits)
{
    transparent_finish(bridge->transparent);
    port_watch_finish(bridge->services.port_watch);
    return proxy_flush(bridge->services.proxy, limits);
}

void bridge_free(struct bridge *bridge)
{
    if (!bridge)
        return;
    socket_client_free(bridge->services.socket_client);
    transparent_free(bridge->transparent);
    resolver_files_free(&bridge->files);
    local_ports_free(bridge->local_ports);
    exposure_free(bridge->exposure);
    proxy_free(bridge->services.proxy);
    port_watch_free(bridge->services.port_watch);
    fd_close(&bridge->diag);
    port_plan_free(&bridge->port_plan);
    fd_close(&bridge->peer);
    free(bridge);
}

bool bridge_needs_namespace(const struct bridge *bridge)
{
    return bridge->port_plan.mode != NET_HOST;
}

const struct bridge_file *bridge_files(const struct bridge *bridge, size_t *count)
{
    *count = bridge->files.count;
    return bridge->files.items;
}

int bridge_take_peer(struct bridge *bridge)
{
    return fd_take(&bridge->peer);
}

void bridge_set_root_process(struct bridge *bridge, pid_t pid)
{
    bridge->client_names.root = pid;
}
