#include "netns/linux/local_ports.h"

#include "base/fd.h"
#include "netns/binding.h"
#include "proxy/io/acceptor.h"
#include <errno.h>

struct local_port {
    SLIST_ENTRY(local_port) link;
    const struct services *services;
    struct acceptor *acceptor;
    sa_family_t family;
    uint16_t number;
};

static const struct {
    sa_family_t family;
    enum socket_kind kind;
} families[] = {{AF_INET, SOCKET_TCP4}, {AF_INET6, SOCKET_TCP6}};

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
    return no_ipv6 || fail_errno(error, "can't forward port %u to the host", port->number);
}

static struct local_port *new_port(struct local_ports *ports, const struct services *services,
                                   sa_family_t family, uint16_t number, struct error *error)
{
    struct local_port *port = allocate(sizeof *port, error);
    if (!port)
        return NULL;
    *port = (struct local_port){.services = services, .family = family, .number = number};
    SLIST_INSERT_HEAD(ports, port, link);
    return port;
}

bool local_ports_add(struct local_ports *ports, struct services *services, uint16_t number,
                     struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        struct local_port *port = new_port(ports, services, families[i].family, number, error);
        if (!port || !setup_add(&services->setup, families[i].kind, open_port, port, error))
            return false;
    }
    return true;
}

static void on_late_socket(void *argument, int fd, int code)
{
    struct local_port *port = argument;
    struct error error;
    errno = code;
    if (code != ECANCELED && !open_port(port, fd, &error))
        sink_warn(port->services->sink, "%s", error.text);
}

void local_ports_add_late(struct local_ports *ports, struct services *services, uint16_t number)
{
    struct error error;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        struct local_port *port = new_port(ports, services, families[i].family, number, &error);
        if (!port || !socket_client_request(services->socket_client, families[i].kind,
                                            on_late_socket, port, &error)) {
            sink_warn(services->sink, "can't forward port %u to the host: %s", number, error.text);
            return;
        }
    }
}

void local_ports_free(struct local_ports *ports)
{
    for (struct local_port *port; (port = SLIST_FIRST(ports));) {
        SLIST_REMOVE_HEAD(ports, link);
        acceptor_free(port->acceptor);
        free(port);
    }
}
