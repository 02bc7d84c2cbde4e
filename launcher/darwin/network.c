#include "launcher/darwin/network.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "launcher/interception.h"
#include "netns/binding.h"
#include "netns/java_proxy.h"
#include "netns/variables.h"
#include "policy/net/termination.h"
#include "proxy/io/acceptor.h"
#include "proxy/proxy.h"
#include "proxy/tls/issuer.h"
#include <errno.h>
#include <poll.h>

/* This blocks the event loop, but loopback connects at once unless the server's backlog is full. */
#define CONNECT_MS 250

/* A ProxyCommand for ssh, which ignores proxy variables. The system's nc can't send a password, so
 * this speaks SOCKS5 itself. The replies are 2, 2 and 10 bytes long, and dd reads no further. */
static const char ssh_proxy[] =
    "#!/bin/bash\n"
    "export LC_ALL=C PATH=/usr/bin:/bin\n"
    "byte() { printf \"\\\\$(printf %%o \"$1\")\"; }\n"
    "counted() { byte ${#1}; printf %%s \"$1\"; }\n"
    "reply() { dd bs=1 count=$1 <&3 2>/dev/null | od -An -tu1 | { read -r _ code _; echo "
    "\"$code\"; }; }\n"
    "exec 3<>/dev/tcp/127.0.0.1/%u || exit\n"
    "printf '\\5\\1\\2' >&3 && [ \"$(reply 2)\" = 2 ] &&\n"
    "  { byte 1; counted " PROXY_USER "; counted %s; } >&3 && [ \"$(reply 2)\" = 0 ] &&\n"
    "  { printf '\\5\\1\\0\\3'; counted \"$1\"; byte $(($2 / 256)); byte $(($2 %% 256)); } >&3 &&\n"
    "  [ \"$(reply 10)\" = 0 ] || { echo \"picket: the proxy gave no way to $1:$2\" >&2; exit 1; "
    "}\n"
    "exec 4<&0\n"
    "cat <&4 >&3 2>/dev/null &\n"
    "exec cat <&3\n";

/* An exposed port. The command listens on the host's own network, so only a port that is exposed
 * under another number needs relaying. */
struct forward {
    struct proxy *proxy;
    struct acceptor *acceptor;
    uint16_t inner;
};

struct network {
    const struct ruleset *ruleset;
    struct port_plan port_plan;
    struct proxy_access access;
    struct proxy *proxy;
    struct interception *interception;
    struct issuer *issuer;    /* NULL unless TLS is terminated */
    struct forward *forwards; /* one for each exposed port */
};

/* A `*port` of 0 asks for any free port, and is replaced by it. */
static bool listen_for_proxy(struct network *network, uint16_t *port, const char *field,
                             struct error *error)
{
    struct address loopback = loopback_address(AF_INET), bound;
    AUTO_FD int fd = fd_socket(AF_INET, SOCK_STREAM, 0);
    if (fd >= 0 && listen_on(fd, &loopback, *port) && bound_address(fd, &bound, port))
        return proxy_listen(network->proxy, fd_take(&fd), error);
    if (!*port)
        return fail_errno(error, "the proxy can't listen");
    return fail_errno(error,
                      "the proxy can't listen on network.%s %u, which on macOS every run shares",
                      field, *port);
}

static bool open_proxy(struct network *network, struct error *error)
{
    struct port_plan *port_plan = &network->port_plan;
    bool separate_socks = port_plan->socks_port && port_plan->socks_port != port_plan->http_port;
    bool protected = port_plan->mode == NET_HOST
                         ? proxy_access_protect(&network->access, network->ruleset, error)
                         : proxy_access_lock(&network->access, error);
    if (!protected ||
        (network->access.password[0] &&
         !proxy_require_password(network->proxy, PROXY_USER, network->access.password, error)) ||
        (separate_socks &&
         !listen_for_proxy(network, &port_plan->socks_port, "socksProxyPort", error)) ||
        !listen_for_proxy(network, &port_plan->http_port, "httpProxyPort", error))
        return false;
    if (!separate_socks)
        port_plan->socks_port = port_plan->http_port;
    network->access.http_port = port_plan->http_port;
    network->access.socks_port = port_plan->socks_port;
    return true;
}

static bool make_ca(struct network *network, struct error *error)
{
    const struct interception *interception = network->interception;
    AUTO_STRVEC struct strvec hosts = {0};
    AUTO_BUFFER struct buffer roots = {0};
    if (!interception->terminates)
        return true;
    termination_list_hosts(network->ruleset->network, &interception->secrets, &hosts);
    buffer_add(&roots, interception->roots.pem.data, interception->proxy_size);
    if (hosts.failed || roots.failed)
        return fail_memory(error);
    network->issuer = issuer_new(&hosts, error);
    if (!network->issuer)
        return fail_within(error, "request rules and secrets need a CA");
    proxy_set_secrets(network->proxy, &interception->secrets);
    return proxy_set_termination(network->proxy, network->issuer, buffer_text(&roots), error);
}

static bool write_pem(const char *folder, const char *name, const struct buffer *pem,
                      struct error *error)
{
    char path[PATH_MAX];
    if (pem->failed || !path_join(path, folder, name))
        return fail_memory(error);
    return file_replace(path, pem->data, pem->size, 0600, error);
}

static bool announce_ca(const struct network *network, const char *folder, struct strvec *variables,
                        struct error *error)
{
    AUTO_BUFFER struct buffer certificate = {0};
    AUTO_BUFFER struct buffer bundle = {0};
    issuer_add_certificate(network->issuer, &certificate);
    interception_add_bundle(network->interception, buffer_text(&certificate), &bundle);
    interception_add_listed_cas(network->interception, &certificate);
    interception_add_variables(network->interception, folder, variables);
    return write_pem(folder, INTERCEPTION_CA, &certificate, error) &&
           write_pem(folder, INTERCEPTION_BUNDLE, &bundle, error);
}

static int connect_inner(sa_family_t family, uint16_t port)
{
    struct address loopback = loopback_address(family);
    struct sockaddr_storage to;
    socklen_t size = address_to_socket(&loopback, port, &to);
    AUTO_FD int fd = fd_socket(family, SOCK_STREAM, 0);
    if (fd < 0 || (connect(fd, (struct sockaddr *)&to, size) != 0 && errno != EINPROGRESS))
        return -1;
    (void)poll(&(struct pollfd){fd, POLLOUT}, 1, CONNECT_MS);
    return getpeername(fd, (struct sockaddr *)&to, &size) == 0 ? fd_take(&fd) : -1;
}

static void on_client(void *argument, int client, const struct sockaddr *peer)
{
    const struct forward *forward = argument;
    (void)peer;
    int server = connect_inner(AF_INET, forward->inner);
    if (server < 0)
        server = connect_inner(AF_INET6, forward->inner);
    if (server < 0)
        close_with_reset(client);
    else
        proxy_join(forward->proxy, client, server);
}

/* A port that the command will bind itself is bound here too, to find out early that it is busy. */
static bool open_port(struct forward *forward, struct event_base *base, const struct port_map *map,
                      const struct sink *sink, struct error *error)
{
    struct port_map bound = *map;
    AUTO_FD int fd =
        map->of_policy ? port_map_listen_or_move(&bound, error) : port_map_listen(map, error);
    if (fd < 0)
        return false;
    if (map->outer != map->inner) {
        if (bound.outer != map->outer)
            port_map_announce(&bound, NOTICE_EXPOSED, sink);
        forward->acceptor = acceptor_new(base, fd_take(&fd), on_client, forward, error);
        return forward->acceptor != NULL;
    }
    return address_is_loopback(&map->address) ||
           sink_fallback(sink, error,
                         "on macOS port %u is open on whichever address the command binds; to have "
                         "picket choose, run the server on another port with -p ADDR:%u:INNER",
                         map->inner, map->outer);
}

static bool expose_ports(struct network *network, struct event_base *base, const struct sink *sink,
                         struct error *error)
{
    const struct port_maps *maps = &network->port_plan.exposed;
    network->forwards = allocate((maps->count + 1) * sizeof *network->forwards, error);
    bool ok = network->forwards && ports_fit_one_network(maps, error);
    for (size_t i = 0; ok && i < maps->count; i++) {
        network->forwards[i] = (struct forward){network->proxy, .inner = maps->items[i].inner};
        ok = open_port(&network->forwards[i], base, &maps->items[i], sink, error);
    }
    return ok;
}

struct network *network_new(struct event_base *base, const struct ruleset *ruleset,
                            const struct sandbox_options *options, const struct sink *sink,
                            struct error *error)
{
    struct bridge_options ports = {options->ports, options->ports_on_host};
    struct network *network = allocate(sizeof *network, error);
    if (!network)
        return NULL;
    network->ruleset = ruleset;
    network->interception = options->interception;
    if (port_plan_make(&network->port_plan, ruleset, &ports, sink, error))
        network->proxy = proxy_new(base, ruleset, sink, error);
    if (network->proxy && make_ca(network, error) && expose_ports(network, base, sink, error) &&
        open_proxy(network, error))
        return network;
    network_free(network);
    return NULL;
}

const struct port_plan *network_port_plan(const struct network *network)
{
    return &network->port_plan;
}

bool network_announce(const struct network *network, const char *folder, struct strvec *variables,
                      struct error *error)
{
    const struct context *context = &network->ruleset->context;
    const char *given = context_variable(context, "GIT_SSH_COMMAND");
    AUTO_BUFFER struct buffer script = {0};
    char path[PATH_MAX];
    proxy_variables(context->environment, &network->access, variables);
    if (network->issuer && !announce_ca(network, folder, variables, error))
        return false;
    if (network->port_plan.mode == NET_HOST)
        return true;
    java_proxy_variable(network->ruleset, &network->access, variables);
    if (!context_variable(context, "NODE_USE_ENV_PROXY"))
        strvec_add(variables, "NODE_USE_ENV_PROXY=1");
    buffer_printf(&script, ssh_proxy, network->access.socks_port, network->access.password);
    if (script.failed || !path_join(path, folder, "ssh-proxy"))
        return fail_memory(error);
    strvec_printf(variables,
                  "GIT_SSH_COMMAND=%s -o 'ProxyCommand=\"$XDG_RUNTIME_DIR/ssh-proxy\" %%h %%p'",
                  given ? given : "ssh");
    return file_replace(path, script.data, script.size, 0700, error);
}

void network_set_secret(struct network *network, const char *name, const char *value)
{
    struct error error;
    if (!secret_set_refresh(&network->interception->secrets, name, value, &error))
        sink_warn(network->interception->sink, "the proxy can't take a secret's new value: %s",
                  error.text);
}

bool network_flush(struct network *network, const struct flush_limits *limits)
{
    return proxy_flush(network->proxy, limits);
}

void network_free(struct network *network)
{
    if (!network)
        return;
    for (size_t i = 0; network->forwards && i < network->port_plan.exposed.count; i++)
        acceptor_free(network->forwards[i].acceptor);
    free(network->forwards);
    proxy_free(network->proxy);
    issuer_free(network->issuer);
    port_plan_free(&network->port_plan);
    free(network);
}
