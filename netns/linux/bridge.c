#include "netns/bridge.h"

#include "base/fd.h"
#include "netns/binding.h"
#include "netns/channel.h"
#include "netns/linux/expose.h"
#include "netns/linux/low_ports.h"
#include "netns/linux/resolver_files.h"
#include "netns/linux/transparent.h"
#include "netns/variables.h"
#include "proxy/io/acceptor.h"
#include <errno.h>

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
    int peer;
};

static void on_failed(void *argument, const struct error *error)
{
    const struct bridge *bridge = argument;
    bridge->options.failed(bridge->options.argument, error);
    socket_client_stop(bridge->services.socket_client);
}

static void on_set_up(void *argument)
{
    const struct bridge *bridge = argument;
    AUTO_STRVEC struct strvec variables = {0};
    struct error error;
    proxy_variables(bridge->services.ruleset->context.environment, &bridge->access, &variables);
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
    return bridge->transparent && transparent_start(bridge->transparent, error) &&
           resolver_files_make(&bridge->files, error);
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
           add_transparent_steps(bridge, error);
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
    bridge->peer = -1;
    if (build_bridge(bridge, error))
        return bridge;
    bridge_free(bridge);
    return NULL;
}

void bridge_flush(struct bridge *bridge, unsigned ms)
{
    proxy_flush(bridge->services.proxy, ms);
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
