#include "launcher/darwin/forward.h"

#include "base/fd.h"
#include "netns/binding.h"
#include "proxy/io/acceptor.h"
#include <errno.h>
#include <poll.h>

/* This blocks the event loop, but loopback connects at once unless the server's backlog is full. */
#define CONNECT_MS 250

struct forward {
    struct proxy *proxy;
    struct acceptor *acceptor;
    uint16_t inner;
};

struct forwards {
    size_t count;
    struct forward items[];
};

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
    AUTO_FD int fd = port_map_listen(map, error);
    if (fd < 0)
        return false;
    if (map->outer != map->inner) {
        forward->acceptor = acceptor_new(base, fd_take(&fd), on_client, forward, error);
        return forward->acceptor != NULL;
    }
    return address_is_loopback(&map->address) ||
           sink_fallback(sink, error,
                         "on macOS port %u is open on whichever address the command binds; to have "
                         "picket choose, run the server on another port with -p ADDR:%u:INNER",
                         map->inner, map->outer);
}

struct forwards *forwards_new(struct event_base *base, struct proxy *proxy,
                              const struct port_maps *maps, const struct sink *sink,
                              struct error *error)
{
    struct forwards *forwards = calloc(1, sizeof *forwards + maps->count * sizeof(struct forward));
    bool ok = forwards ? ports_fit_one_network(maps, error) : fail_memory(error);
    for (size_t i = 0; ok && i < maps->count; i++) {
        struct forward *forward = &forwards->items[forwards->count++];
        *forward = (struct forward){.proxy = proxy, .inner = maps->items[i].inner};
        ok = open_port(forward, base, &maps->items[i], sink, error);
    }
    if (ok)
        return forwards;
    forwards_free(forwards);
    return NULL;
}

void forwards_free(struct forwards *forwards)
{
    for (size_t i = 0; forwards && i < forwards->count; i++)
        acceptor_free(forwards->items[i].acceptor);
    free(forwards);
}
