#include "netns/linux/likely.h"

#include "base/fd.h"
#include "netns/binding.h"
#include "proxy/io/acceptor.h"
#include <errno.h>
#include <string.h>

enum {
    MAX_PORTS = 256,
    MAX_LISTENERS = 4096,
};

struct listener {
    struct likely *likely;
    struct acceptor *acceptor;
    struct address address;
    uint16_t port;
};

struct likely {
    const struct services *services;
    const struct names *names;
    struct stub *stub;
    uint16_t ports[MAX_PORTS];
    size_t port_count;
    size_t awaited; /* sockets for the name whose reply is held */
    bool said_full;
    size_t count;
    struct listener listeners[MAX_LISTENERS];
};

static struct endpoint target_of(const struct listener *listener)
{
    struct endpoint target = {.port = listener->port};
    names_host_at(listener->likely->names, &listener->address, &target.host);
    return target;
}

static void on_client(void *argument, int fd, const struct sockaddr *peer)
{
    (void)peer;
    const struct listener *listener = argument;
    struct endpoint target = target_of(listener);
    proxy_adopt(listener->likely->services->proxy, fd, &target);
}

static bool start_listening(struct listener *listener, int fd, struct error *error)
{
    if (fd >= 0 && listen_on(fd, &listener->address, listener->port)) {
        listener->acceptor =
            acceptor_new(listener->likely->services->base, fd, on_client, listener, error);
        return listener->acceptor != NULL;
    }
    fd_close(&fd);
    return fail(error, "%s",
                errno == EADDRINUSE ? "a server in the sandbox has that port" : strerror(errno));
}

static void on_socket(void *argument, int fd, int code)
{
    struct listener *listener = argument;
    struct likely *likely = listener->likely;
    struct error error;
    errno = code;
    if (!start_listening(listener, fd, &error) && code != ECANCELED)
        sink_warn(likely->services->sink,
                  "%s:%u can be reached only through the proxy variables: %s",
                  target_of(listener).host.text, listener->port, error.text);
    if (--likely->awaited == 0)
        stub_resume(likely->stub);
}

static bool has_room(struct likely *likely)
{
    if (likely->count < MAX_LISTENERS)
        return true;
    if (!likely->said_full)
        sink_warn(likely->services->sink,
                  "without nftables a run serves %d pairs of name and port; further ones need the "
                  "proxy variables",
                  MAX_LISTENERS);
    likely->said_full = true;
    return false;
}

/* A port that the name may not use is left to the sandbox's own servers, unless it is privileged
 * and they couldn't have it anyway: there a listener gets the denial reported. */
static bool is_wanted(const struct listener *listener)
{
    struct endpoint target = target_of(listener);
    return listener->port < 1024 ||
           net_check(listener->likely->services->plan->network, &target).outcome != VERDICT_DENY;
}

static bool prepare(void *argument, const struct address *address)
{
    struct likely *likely = argument;
    struct error error;
    for (size_t i = 0; i < likely->port_count && has_room(likely); i++) {
        struct listener *listener = &likely->listeners[likely->count];
        *listener = (struct listener){likely, NULL, *address, likely->ports[i]};
        if (is_wanted(listener) && supplier_request(likely->services->supplier, SOCKET_TCP4,
                                                    on_socket, listener, &error)) {
            likely->count++;
            likely->awaited++;
        }
    }
    return likely->awaited != 0;
}

static void add_port(struct likely *likely, uint16_t port)
{
    for (size_t i = 0; i < likely->port_count; i++)
        if (likely->ports[i] == port)
            return;
    likely->ports[likely->port_count++] = port;
}

static void choose_ports(struct likely *likely)
{
    static const uint16_t usual[] = {443, 80, 22};
    uint16_t named[MAX_PORTS - COUNT_OF(usual)];
    size_t count = net_rules_ports(likely->services->plan->network, named, COUNT_OF(named));
    if (count > COUNT_OF(named))
        sink_warn(likely->services->sink,
                  "without nftables only %zu of the policy's %zu ports are served", COUNT_OF(named),
                  count);
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        add_port(likely, usual[i]);
    for (size_t i = 0; i < count && i < COUNT_OF(named); i++)
        add_port(likely, named[i]);
}

struct likely *likely_new(const struct services *services, const struct names *names,
                          struct stub *stub, struct error *error)
{
    struct likely *likely = calloc(1, sizeof *likely);
    if (!likely) {
        error_set(error, "out of memory");
        return NULL;
    }
    likely->services = services;
    likely->names = names;
    likely->stub = stub;
    choose_ports(likely);
    stub_on_new_name(stub, prepare, likely);
    return likely;
}

void likely_free(struct likely *likely)
{
    for (size_t i = 0; likely && i < likely->count; i++)
        acceptor_free(likely->listeners[i].acceptor);
    free(likely);
}
