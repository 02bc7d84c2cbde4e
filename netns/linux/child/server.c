#include "netns/linux/child/server.h"

#include "base/fd.h"
#include "netns/binding.h"
#include "netns/linux/expose.h"
#include "netns/linux/local_ports.h"
#include "netns/linux/low_ports.h"
#include "netns/linux/port_watch.h"
#include "netns/linux/transparent.h"
#include "netns/variables.h"
#include "proxy/service/linux/confinement.h"

struct server {
    struct services services;
    struct server_options options;
    struct port_plan port_plan;
    struct low_ports low_ports;
    struct local_ports local_ports;
    struct transparent *transparent;
    struct client_names client_names;
    uint16_t http_port, socks_port;
    int diag;
};

static bool has_namespace(const struct server *server)
{
    return server->port_plan.mode != NET_HOST;
}

static void on_failed(void *argument, const struct error *error)
{
    const struct server *server = argument;
    server->options.failed(server->options.argument, error);
}

static void on_set_up(void *argument)
{
    const struct server *server = argument;
    struct error error;
    if (!port_watch_begin(&server->services, &server->port_plan, &error))
        on_failed(argument, &error);
    else
        server->options.ready(server->options.argument, server->http_port, server->socks_port);
}

/* If `*port` is 0, this chooses a port and stores it there. */
static bool serve_proxy(struct server *server, int fd, uint16_t *port, const char *field,
                        struct error *error)
{
    AUTO_FD int listener = fd;
    struct address loopback = loopback_address(AF_INET);
    if (listener < 0)
        return fail_errno(error, "can't make the proxy's socket");
    if (*port && !listen_on(listener, &loopback, *port))
        return fail_errno(error, "the proxy can't listen on network.%s %u", field, *port);
    if (!*port && !(*port = port_plan_listen_spare(&server->port_plan, listener, &loopback)))
        return fail_errno(error, "the proxy can't listen in the sandbox");
    return proxy_listen(server->services.proxy, fd_take(&listener), error);
}

static bool serve_http(void *argument, int fd, struct error *error)
{
    struct server *server = argument;
    if (!serve_proxy(server, fd, &server->http_port, "httpProxyPort", error))
        return false;
    if (!server->socks_port)
        server->socks_port = server->http_port;
    return true;
}

static bool serve_socks(void *argument, int fd, struct error *error)
{
    struct server *server = argument;
    return serve_proxy(server, fd, &server->socks_port, "socksProxyPort", error);
}

/* One listener serves both protocols. A second is needed only if SOCKS5 has a port of its own. */
static bool add_proxy_steps(struct server *server, struct error *error)
{
    struct setup *setup = &server->services.setup;
    server->http_port = server->port_plan.http_port;
    server->socks_port = server->port_plan.socks_port;
    bool apart = server->socks_port && server->socks_port != server->http_port;
    return setup_add(setup, SOCKET_TCP4, serve_http, server, error) &&
           (!apart || setup_add(setup, SOCKET_TCP4, serve_socks, server, error));
}

static bool add_transparent_steps(struct server *server, struct error *error)
{
    if (server->port_plan.mode != NET_TRANSPARENT)
        return true;
    server->transparent = transparent_new(&server->port_plan, &server->services, error);
    return server->transparent && transparent_start(server->transparent, error);
}

static const char *name_client(void *names, int client)
{
    return client_name_of_connection(names, client);
}

/* The socket serves only to explain denials, so a kernel without sock_diag is no error. */
static bool start_watching(void *argument, int fd, struct error *error)
{
    struct server *server = argument;
    struct services *services = &server->services;
    server->diag = server->client_names.diag = fd;
    proxy_set_naming(services->proxy, name_client, &server->client_names);
    if (fd < 0 || !has_namespace(server))
        return true;
    services->port_watch = port_watch_new(services, &server->port_plan, fd);
    return services->port_watch || fail_memory(error);
}

static bool open_proxy(struct server *server, struct error *error)
{
    struct services *services = &server->services;
    const char *password = server->options.start->password;
    services->proxy = proxy_new(services->base, services->ruleset, services->sink, error);
    return services->proxy && proxy_preload(services->proxy, error) &&
           run_ca_install(server->options.ca, services->proxy, error) &&
           (!*password || proxy_require_password(services->proxy, PROXY_USER, password, error));
}

static bool confine_process(const struct server *server, struct error *error)
{
    return confinement_enter("the proxy", server->services.sink, error);
}

static bool confine_as_step(void *server, int fd, struct error *error)
{
    fd_close(&fd);
    return confine_process(server, error);
}

/* Opening a low port takes a process in the sandbox's namespaces, so with such a port confinement
 * is the next step of the set-up. Otherwise it is done now, while bubblewrap is starting. */
static bool open_low_ports_and_confine(struct server *server, struct error *error)
{
    struct setup *setup = &server->services.setup;
    if (!low_ports_open(&server->low_ports, &server->services, &server->port_plan, error))
        return false;
    return setup->pending ? setup_add(setup, SOCKET_TCP4, confine_as_step, server, error)
                          : confine_process(server, error);
}

/* The requests wait in the channel, so the init finds them as soon as it starts. */
static bool build_server(struct server *server, struct error *error)
{
    static const struct sink silent = {0}; /* the parent has made the same plan, and has warned */
    struct services *services = &server->services;
    const struct child_start *start = server->options.start;
    const struct bridge_options ports = {&start->ports, start->ports_on_host};
    services->socket_client = socket_client_new(services->base, server->options.sockets, error);
    services->setup = (struct setup){services->socket_client, on_set_up, on_failed, server};
    if (!services->socket_client ||
        !port_plan_make(&server->port_plan, services->ruleset, &ports, &silent, error) ||
        !open_proxy(server, error))
        return false;
    services->exposure =
        exposure_new(services, &server->port_plan.exposed, has_namespace(server), error);
    if (!services->exposure || !open_low_ports_and_confine(server, error))
        return false;
    for (size_t i = 0; i < server->port_plan.local_count; i++)
        if (!local_ports_add(&server->local_ports, services, server->port_plan.local[i], error))
            return false;
    return add_proxy_steps(server, error) &&
           setup_add(&services->setup, SOCKET_DIAG, start_watching, server, error) &&
           add_transparent_steps(server, error);
}

struct server *server_new(struct event_base *base, const struct server_options *options,
                          struct error *error)
{
    struct server *server = allocate(sizeof *server, error);
    if (!server)
        return NULL;
    server->services = (struct services){.base = base,
                                         .ruleset = options->ruleset,
                                         .sink = options->sink,
                                         .client_names = &server->client_names};
    server->options = *options;
    server->client_names = (struct client_names){
        .diag = -1, .name_owner = options->name_owner, .argument = options->argument};
    server->diag = -1;
    if (build_server(server, error))
        return server;
    server_free(server);
    return NULL;
}

static bool is_taken(const struct server *server, uint16_t port)
{
    const struct port_plan *plan = &server->port_plan;
    for (size_t i = 0; i < plan->local_count; i++)
        if (plan->local[i] == port)
            return true;
    return ports_has_inner(&plan->exposed, port);
}

/* A port that the new rules drop keeps its listener, and the proxy refuses what arrives there. */
void server_set_ruleset(struct server *server, const struct ruleset *ruleset)
{
    struct port_plan *plan = &server->port_plan;
    uint16_t listed[PORTS_MAX];
    server->services.ruleset = ruleset;
    proxy_set_ruleset(server->services.proxy, ruleset);
    transparent_update(server->transparent);
    size_t count =
        has_namespace(server) ? net_rules_local_ports(ruleset->network, listed, PORTS_MAX) : 0;
    for (size_t i = 0; i < count; i++) {
        if (i < PORTS_MAX && is_taken(server, listed[i]))
            continue;
        if (i == PORTS_MAX || plan->local_count == PORTS_MAX) {
            sink_warn(server->services.sink,
                      "a sandbox can reach at most %d ports of the host's loopback", PORTS_MAX);
            return;
        }
        plan->local[plan->local_count++] = listed[i];
        local_ports_add_late(&server->local_ports, &server->services, listed[i]);
    }
}

void server_look_for_servers(struct server *server)
{
    port_watch_look(server->services.port_watch);
}

bool server_flush(struct server *server, const struct flush_limits *limits)
{
    transparent_finish(server->transparent);
    port_watch_finish(server->services.port_watch);
    return proxy_flush(server->services.proxy, limits);
}

void server_free(struct server *server)
{
    if (!server)
        return;
    socket_client_free(server->services.socket_client);
    transparent_free(server->transparent);
    local_ports_free(&server->local_ports);
    exposure_free(server->services.exposure);
    proxy_free(server->services.proxy);
    port_watch_free(server->services.port_watch);
    fd_close(&server->diag);
    port_plan_free(&server->port_plan);
    free(server);
}
