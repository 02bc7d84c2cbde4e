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
    struct acceptor *acceptor; /* NULL in a free slot */
    struct port_map map;
};

/* A connection to an exposed port that is not yet joined to the server in the sandbox. */
struct inbound {
    LIST_ENTRY(inbound) link;
    struct exposure *exposure;
    uint16_t inner;
    int client, server;
    sa_family_t family; /* being tried */
    struct event *connected;
};

struct exposure {
    const struct services *services;
    LIST_HEAD(, inbound) pending;
    struct exposed_listener automatic[EXPOSE_MOST_AUTOMATIC];
    bool warned;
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
    sink_debug(inbound->exposure->services->sink,
               "nothing in the sandbox took a connection to port %u: %s", inbound->inner,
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
    return port == inbound->inner ? ECONNREFUSED : code;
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
    struct proxy *proxy = inbound->exposure->services->proxy;
    int client = fd_take(&inbound->client), server = fd_take(&inbound->server);
    inbound_free(inbound);
    proxy_join(proxy, client, server);
}

static int start_connecting(struct inbound *inbound)
{
    static const struct timeval timeout = {CONNECT_SECONDS, 0};
    struct address loopback = loopback_address(inbound->family);
    struct sockaddr_storage to;
    socklen_t size = address_to_socket(&loopback, inbound->inner, &to);
    socket_stop_pacing(inbound->server);
    if (connect(inbound->server, (struct sockaddr *)&to, size) != 0 && errno != EINPROGRESS)
        return errno;
    inbound->connected = event_new(inbound->exposure->services->base, inbound->server, EV_WRITE,
                                   on_connected, inbound);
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
    const struct services *services = inbound->exposure->services;
    struct error error;
    inbound->family = family;
    if (!socket_client_request(services->socket_client,
                               family == AF_INET ? SOCKET_TCP4 : SOCKET_TCP6, on_socket, inbound,
                               &error)) {
        sink_debug(services->sink, "port %u: %s", inbound->inner, error.text);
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
    *inbound = (struct inbound){
        .exposure = listener->exposure, .inner = listener->map.inner, .client = fd, .server = -1};
    LIST_INSERT_HEAD(&listener->exposure->pending, inbound, link);
    try_family(inbound, AF_INET);
}

/* Takes over `fd`. */
static bool start_accepting(struct exposure *exposure, struct exposed_listener *listener, int fd,
                            const struct port_map *map, struct error *error)
{
    *listener = (struct exposed_listener){.exposure = exposure, .map = *map};
    listener->acceptor = acceptor_new(exposure->services->base, fd, on_client, listener, error);
    return listener->acceptor != NULL;
}

static bool open_listener(struct exposure *exposure, const struct port_map *map, bool own_network,
                          struct error *error)
{
    struct port_map bound = *map;
    AUTO_FD int fd =
        map->of_policy ? port_map_listen_or_move(&bound, error) : port_map_listen(map, error);
    if (fd < 0)
        return false;
    if (!own_network && map->outer == map->inner)
        return true;
    if (bound.outer != map->outer)
        port_map_announce(&bound, NOTICE_EXPOSED, exposure->services->sink);
    return start_accepting(exposure, &exposure->listeners[exposure->count++], fd_take(&fd), &bound,
                           error);
}

/* Returns the slot that serves the port, or else the one that last did, an unused one or any free
 * one. A server that comes back thus finds the host port that it had. */
static struct exposed_listener *choose_slot(struct exposure *exposure, uint16_t inner)
{
    struct exposed_listener *free_slot = NULL;
    for (size_t i = 0; i < EXPOSE_MOST_AUTOMATIC; i++) {
        struct exposed_listener *slot = &exposure->automatic[i];
        if (slot->map.inner == inner)
            return slot;
        if (!slot->acceptor && (!free_slot || !slot->map.inner))
            free_slot = slot;
    }
    return free_slot;
}

static bool open_automatic(struct exposure *exposure, uint16_t inner, struct error *error)
{
    struct exposed_listener *slot = choose_slot(exposure, inner);
    if (!slot)
        return fail(error, "port %u is not exposed: auto exposes at most %d ports at a time", inner,
                    EXPOSE_MOST_AUTOMATIC);
    if (slot->acceptor)
        return true;
    struct port_map map = {loopback_address(AF_INET), inner, inner};
    if (slot->map.inner == inner)
        map = slot->map;
    int fd = port_map_listen_or_move(&map, error);
    if (fd < 0 || !start_accepting(exposure, slot, fd, &map, error))
        return false;
    port_map_announce(&map, NOTICE_EXPOSED, exposure->services->sink);
    return true;
}

void exposure_follow(struct exposure *exposure, const struct port_set *listening)
{
    struct error error;
    for (size_t i = 0; i < EXPOSE_MOST_AUTOMATIC; i++) {
        struct exposed_listener *slot = &exposure->automatic[i];
        if (!slot->acceptor || port_set_has(listening, slot->map.inner))
            continue;
        acceptor_free(slot->acceptor);
        slot->acceptor = NULL;
        port_map_announce(&slot->map, NOTICE_WITHDRAWN, exposure->services->sink);
    }
    for (unsigned port = 1; port <= UINT16_MAX; port++) {
        if (!port_set_has(listening, (uint16_t)port) ||
            open_automatic(exposure, (uint16_t)port, &error) || exposure->warned)
            continue;
        sink_warn(exposure->services->sink, "%s", error.text);
        exposure->warned = true;
    }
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
    for (size_t i = 0; i < EXPOSE_MOST_AUTOMATIC; i++)
        acceptor_free(exposure->automatic[i].acceptor);
    free(exposure);
}
