#include "netns/linux/expose.h"

#include "base/event.h"
#include "base/fd.h"
#include "netns/binding.h"
#include "proxy/io/acceptor.h"
#include "proxy/io/sockets.h"
#include <errno.h>
#include <string.h>
#include <sys/queue.h>

/* Loopback answers at once, unless the server's backlog is full. */
#define CONNECT_SECONDS 30

struct exposed_listener {
    struct exposure *exposure;
    struct acceptor *acceptor;
    uint16_t inner;
};

/* A connection to an exposed port that is not yet joined to the server in the sandbox. */
struct inbound {
    LIST_ENTRY(inbound) link;
    const struct exposed_listener *listener;
    int client, server;
    sa_family_t family; /* being tried */
    struct event *connected;
};

struct exposure {
    const struct services *services;
    LIST_HEAD(, inbound) pending;
    size_t count;
    struct exposed_listener listeners[];
};

static void try_family(struct inbound *inbound, sa_family_t family);

static void drop_attempt(struct inbound *inbound)
{
    event_release(&inbound->connected);
    fd_close(&inbound->server);
}

static void inbound_free(struct inbound *inbound)
{
    drop_attempt(inbound);
    if (inbound->client >= 0)
        close_with_reset(inbound->client);
    LIST_REMOVE(inbound, link);
    free(inbound);
}

static void attempt_failed(struct inbound *inbound, int code)
{
    drop_attempt(inbound);
    if (inbound->family == AF_INET && code == ECONNREFUSED) {
        try_family(inbound, AF_INET6);
        return;
    }
    sink_debug(inbound->listener->exposure->services->sink,
               "nothing in the sandbox took a connection to port %u: %s", inbound->listener->inner,
               strerror(code));
    inbound_free(inbound);
}

/* With no server on a port of the ephemeral range, TCP may connect a socket to itself. */
static int connect_result(const struct inbound *inbound)
{
    int code;
    socklen_t size = sizeof code;
    struct address address;
    uint16_t port;
    if (getsockopt(inbound->server, SOL_SOCKET, SO_ERROR, &code, &size) != 0 ||
        !bound_address(inbound->server, &address, &port))
        return errno;
    return port == inbound->listener->inner ? ECONNREFUSED : code;
}

static void on_connected(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    struct inbound *inbound = argument;
    int code = what & EV_TIMEOUT ? ETIMEDOUT : connect_result(inbound);
    if (code) {
        attempt_failed(inbound, code);
        return;
    }
    struct proxy *proxy = inbound->listener->exposure->services->proxy;
    int client = fd_take(&inbound->client), server = fd_take(&inbound->server);
    inbound_free(inbound);
    proxy_join(proxy, client, server);
}

static int start_connecting(struct inbound *inbound)
{
    static const struct timeval timeout = {CONNECT_SECONDS, 0};
    struct address loopback = loopback_address(inbound->family);
    struct sockaddr_storage to;
    socklen_t size = address_to_socket(&loopback, inbound->listener->inner, &to);
    socket_stop_pacing(inbound->server);
    if (connect(inbound->server, (struct sockaddr *)&to, size) != 0 && errno != EINPROGRESS)
        return errno;
    inbound->connected = event_new(inbound->listener->exposure->services->base, inbound->server,
                                   EV_WRITE, on_connected, inbound);
    return inbound->connected && event_add(inbound->connected, &timeout) == 0 ? 0 : ENOMEM;
}

static void on_socket(void *argument, int fd, int code)
{
    struct inbound *inbound = argument;
    inbound->server = fd;
    if (!code)
        code = start_connecting(inbound);
    if (code)
        attempt_failed(inbound, code);
}

static void try_family(struct inbound *inbound, sa_family_t family)
{
    const struct services *services = inbound->listener->exposure->services;
    struct error error;
    inbound->family = family;
    if (!socket_client_request(services->socket_client,
                               family == AF_INET ? SOCKET_TCP4 : SOCKET_TCP6, on_socket, inbound,
                               &error)) {
        sink_debug(services->sink, "port %u: %s", inbound->listener->inner, error.text);
        inbound_free(inbound);
    }
}

static void on_client(void *argument, int fd, const struct sockaddr *peer)
{
    (void)peer;
    struct exposed_listener *listener = argument;
    struct inbound *inbound = malloc(sizeof *inbound);
    if (!inbound) {
        close_with_reset(fd);
        return;
    }
    *inbound = (struct inbound){.listener = listener, .client = fd, .server = -1};
    LIST_INSERT_HEAD(&listener->exposure->pending, inbound, link);
    try_family(inbound, AF_INET);
}

static bool open_listener(struct exposure *exposure, const struct port_map *map, bool own_network,
                          struct error *error)
{
    AUTO_FD int fd = port_map_listen(map, error);
    if (fd < 0)
        return false;
    if (!own_network && map->outer == map->inner)
        return true;
    struct exposed_listener *listener = &exposure->listeners[exposure->count++];
    *listener = (struct exposed_listener){.exposure = exposure, .inner = map->inner};
    listener->acceptor =
        acceptor_new(exposure->services->base, fd_take(&fd), on_client, listener, error);
    return listener->acceptor != NULL;
}

struct exposure *exposure_new(const struct services *services, const struct port_maps *maps,
                              bool own_network, struct error *error)
{
    if (!own_network && !ports_fit_one_network(maps, error))
        return NULL;
    struct exposure *exposure =
        allocate(sizeof *exposure + maps->count * sizeof(struct exposed_listener), error);
    if (!exposure)
        return NULL;
    exposure->services = services;
    LIST_INIT(&exposure->pending);
    for (size_t i = 0; i < maps->count; i++) {
        if (!open_listener(exposure, &maps->items[i], own_network, error)) {
            exposure_free(exposure);
            return NULL;
        }
    }
    return exposure;
}

void exposure_free(struct exposure *exposure)
{
    if (!exposure)
        return;
    for (struct inbound *inbound = LIST_FIRST(&exposure->pending), *next; inbound; inbound = next) {
        next = LIST_NEXT(inbound, link);
        inbound_free(inbound);
    }
    for (size_t i = 0; i < exposure->count; i++)
        acceptor_free(exposure->listeners[i].acceptor);
    free(exposure);
}
