#include "netns/linux/local.h"

#include "base/fd.h"
#include "netns/binding.h"
#include "proxy/io/acceptor.h"
#include <errno.h>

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

struct local_ports *local_ports_new(struct services *services, const struct port_plan *port_plan,
                                    struct error *error)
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

void local_ports_free(struct local_ports *ports)
{
    for (size_t i = 0; ports && i < ports->count; i++)
        acceptor_free(ports->items[i].acceptor);
    free(ports);
}
