#include "netns/linux/expose.h"

#include "base/fd.h"
#include "netns/binding.h"
#include "proxy/io/acceptor.h"
#include "proxy/io/sockets.h"
#include <errno.h>
#include <event2/event.h>
#include <string.h>
#include <sys/queue.h>

/* Loopback answers at once, unless the server's backlog is full. */
#define CONNECT_SECONDS 30

struct entrance {
    struct exposure *exposure;
    struct acceptor *acceptor;
    uint16_t inner;
};

/* A client from outside, until it has been joined to the server. */
struct visit {
    LIST_ENTRY(visit) link;
    const struct entrance *entrance;
    int client, server;
    sa_family_t family; /* being tried */
    struct event *connected;
};

struct exposure {
    const struct services *services;
    LIST_HEAD(, visit) visits;
    size_t count;
    struct entrance entrances[];
};

static void try_family(struct visit *visit, sa_family_t family);

static void drop_attempt(struct visit *visit)
{
    if (visit->connected)
        event_free(visit->connected);
    visit->connected = NULL;
    fd_close(&visit->server);
}

static void visit_free(struct visit *visit)
{
    drop_attempt(visit);
    if (visit->client >= 0)
        close_with_reset(visit->client);
    LIST_REMOVE(visit, link);
    free(visit);
}

static void attempt_failed(struct visit *visit, int code)
{
    drop_attempt(visit);
    if (visit->family == AF_INET && code == ECONNREFUSED) {
        try_family(visit, AF_INET6);
        return;
    }
    sink_debug(visit->entrance->exposure->services->sink,
               "nothing in the sandbox took a connection to port %u: %s", visit->entrance->inner,
               strerror(code));
    visit_free(visit);
}

/* With no server on a port of the ephemeral range, TCP may connect a socket to itself. */
static int connect_result(const struct visit *visit)
{
    int code;
    socklen_t size = sizeof code;
    struct address address;
    uint16_t port;
    if (getsockopt(visit->server, SOL_SOCKET, SO_ERROR, &code, &size) != 0 ||
        !bound_address(visit->server, &address, &port))
        return errno;
    return port == visit->entrance->inner ? ECONNREFUSED : code;
}

static void on_connected(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    struct visit *visit = argument;
    int code = what & EV_TIMEOUT ? ETIMEDOUT : connect_result(visit);
    if (code) {
        attempt_failed(visit, code);
        return;
    }
    struct proxy *proxy = visit->entrance->exposure->services->proxy;
    int client = fd_take(&visit->client), server = fd_take(&visit->server);
    visit_free(visit);
    proxy_join(proxy, client, server);
}

static int start_connecting(struct visit *visit)
{
    static const struct timeval patience = {CONNECT_SECONDS, 0};
    struct address loopback = loopback_address(visit->family);
    struct sockaddr_storage to;
    socklen_t size = address_to_socket(&loopback, visit->entrance->inner, &to);
    socket_stop_pacing(visit->server);
    if (connect(visit->server, (struct sockaddr *)&to, size) != 0 && errno != EINPROGRESS)
        return errno;
    visit->connected = event_new(visit->entrance->exposure->services->base, visit->server, EV_WRITE,
                                 on_connected, visit);
    return visit->connected && event_add(visit->connected, &patience) == 0 ? 0 : ENOMEM;
}

static void on_socket(void *argument, int fd, int code)
{
    struct visit *visit = argument;
    visit->server = fd;
    if (!code)
        code = start_connecting(visit);
    if (code)
        attempt_failed(visit, code);
}

static void try_family(struct visit *visit, sa_family_t family)
{
    const struct services *services = visit->entrance->exposure->services;
    struct error error;
    visit->family = family;
    if (!socket_client_request(services->socket_client,
                               family == AF_INET ? SOCKET_TCP4 : SOCKET_TCP6, on_socket, visit,
                               &error)) {
        sink_debug(services->sink, "port %u: %s", visit->entrance->inner, error.text);
        visit_free(visit);
    }
}

static void on_client(void *argument, int fd, const struct sockaddr *peer)
{
    (void)peer;
    struct entrance *entrance = argument;
    struct visit *visit = malloc(sizeof *visit);
    if (!visit) {
        close_with_reset(fd);
        return;
    }
    *visit = (struct visit){.entrance = entrance, .client = fd, .server = -1};
    LIST_INSERT_HEAD(&entrance->exposure->visits, visit, link);
    try_family(visit, AF_INET);
}

static bool open_entrance(struct exposure *exposure, const struct port_map *map, bool own_network,
                          struct error *error)
{
    AUTO_FD int fd = port_map_listen(map, error);
    if (fd < 0)
        return false;
    if (!own_network && map->outer == map->inner)
        return true;
    struct entrance *entrance = &exposure->entrances[exposure->count++];
    *entrance = (struct entrance){.exposure = exposure, .inner = map->inner};
    entrance->acceptor =
        acceptor_new(exposure->services->base, fd_take(&fd), on_client, entrance, error);
    return entrance->acceptor != NULL;
}

struct exposure *exposure_new(const struct services *services, const struct port_maps *maps,
                              bool own_network, struct error *error)
{
    if (!own_network && !ports_fit_one_network(maps, error))
        return NULL;
    struct exposure *exposure = calloc(1, sizeof *exposure + maps->count * sizeof(struct entrance));
    if (!exposure) {
        error_set(error, "out of memory");
        return NULL;
    }
    exposure->services = services;
    LIST_INIT(&exposure->visits);
    for (size_t i = 0; i < maps->count; i++) {
        if (!open_entrance(exposure, &maps->items[i], own_network, error)) {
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
    for (struct visit *visit = LIST_FIRST(&exposure->visits), *next; visit; visit = next) {
        next = LIST_NEXT(visit, link);
        visit_free(visit);
    }
    for (size_t i = 0; i < exposure->count; i++)
        acceptor_free(exposure->entrances[i].acceptor);
    free(exposure);
}
