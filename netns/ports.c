#include "netns/ports.h"

#include "base/fd.h"
#include "base/text.h"
#include "netns/binding.h"
#include <errno.h>
#include <string.h>

static bool explain_bind(const struct port_map *map, struct error *error)
{
    int code = errno;
    char where[ENDPOINT_TEXT_SIZE];
    port_map_format(map, where);
    if (code == EADDRINUSE || code == EACCES)
        return fail(error, "can't expose %s: %s; choose another port with -p OUTER:%u", where,
                    code == EACCES ? "only root may listen there" : "address already in use",
                    map->inner);
    if (code == EADDRNOTAVAIL || code == EAFNOSUPPORT)
        return fail(error, "can't expose %s: this host has no such address", where);
    return fail(error, "can't expose %s: %s", where, strerror(code));
}

int port_map_listen(const struct port_map *map, struct error *error)
{
    AUTO_FD int fd = fd_socket(map->address.family, SOCK_STREAM, 0);
    bool listens =
        (fd >= 0 && listen_on(fd, &map->address, map->outer)) || explain_bind(map, error);
    return listens ? fd_take(&fd) : -1;
}

/* A server on [::1] alone leaves 127.0.0.1 free, but "localhost" would then name two servers. */
static bool is_busy_in_ipv6(uint16_t port)
{
    struct address loopback = loopback_address(AF_INET6);
    AUTO_FD int fd = fd_socket(AF_INET6, SOCK_STREAM, 0);
    return fd >= 0 && fd_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) &&
           !bind_to(fd, &loopback, port) && errno == EADDRINUSE;
}

int port_map_listen_or_move(struct port_map *map, struct error *error)
{
    bool shadows = map->address.family == AF_INET && is_busy_in_ipv6(map->outer);
    AUTO_FD int fd = shadows ? -1 : port_map_listen(map, error);
    if (fd >= 0)
        return fd_take(&fd);
    struct port_map any = {.address = map->address, .inner = map->inner};
    fd = port_map_listen(&any, error);
    if (fd < 0 || bound_address(fd, &any.address, &map->outer))
        return fd_take(&fd);
    error_set_errno(error, "can't expose port %u", map->inner);
    return -1;
}

void port_map_announce(const struct port_map *map, enum record_notice notice,
                       const struct sink *sink)
{
    char where[ENDPOINT_TEXT_SIZE], url[sizeof "http://" + sizeof where];
    port_map_format(map, where);
    text_format(url, sizeof url, "http://%s", where);
    sink_record(sink, &(struct record){.notice = notice, .subject = url, .port = map->inner});
}

bool ports_fit_one_network(const struct port_maps *maps, struct error *error)
{
    for (size_t i = 0; i < maps->count; i++) {
        const struct port_map *map = &maps->items[i];
        if (map->outer != map->inner && ports_has_inner(maps, map->outer))
            return fail(error,
                        "port %u can't be both an outer and an inner port on the host's network",
                        map->outer);
    }
    return true;
}
