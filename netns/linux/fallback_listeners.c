#include "netns/linux/fallback_listeners.h"

#include "base/fd.h"
#include "netns/binding.h"
#include "proxy/io/acceptor.h"
#include <errno.h>
#include <string.h>

enum {
    MAX_PORTS = 256,
    MAX_LISTENERS = 4096,
};

struct fallback_listener {
    struct fallback_listeners *fallback;
    struct acceptor *acceptor;
    struct address address;
    uint16_t port;
};

struct fallback_listeners {
    const struct services *services;
    const struct fake_ips *fake_ips;
    struct stub *stub;
    uint16_t ports[MAX_PORTS];
    size_t port_count;
    size_t awaited; /* sockets still to arrive before the held DNS reply can be sent */
    bool warned_full;
    size_t count;
    struct fallback_listener listeners[MAX_LISTENERS];
};

static struct endpoint target_of(const struct fallback_listener *listener)
{
    struct endpoint target = {.port = listener->port};
    fake_ip_host_at(listener->fallback->fake_ips, &listener->address, &target.host);
    return target;
}

static void on_client(void *argument, int fd, const struct sockaddr *peer)
{
    (void)peer;
    const struct fallback_listener *listener = argument;
    struct endpoint target = target_of(listener);
    proxy_adopt(listener->fallback->services->proxy, fd, &target);
}

static bool start_listening(struct fallback_listener *listener, int fd, struct error *error)
{
    if (fd >= 0 && listen_on(fd, &listener->address, listener->port)) {
        listener->acceptor =
            acceptor_new(listener->fallback->services->base, fd, on_client, listener, error);
        return listener->acceptor != NULL;
    }
    fd_close(&fd);
    return fail(error, "%s",
                errno == EADDRINUSE ? "a server in the sandbox has that port" : strerror(errno));
}

static void on_socket(void *argument, int fd, int code)
{
    struct fallback_listener *listener = argument;
    struct fallback_listeners *fallback = listener->fallback;
    struct error error;
    errno = code;
    if (!start_listening(listener, fd, &error) && code != ECANCELED)
        sink_warn(fallback->services->sink,
                  "%s:%u can be reached only through the proxy variables: %s",
                  target_of(listener).host.text, listener->port, error.text);
    if (--fallback->awaited == 0)
        stub_resume(fallback->stub);
}

static bool has_room(struct fallback_listeners *fallback)
{
    if (fallback->count < MAX_LISTENERS)
        return true;
    if (!fallback->warned_full)
        sink_warn(fallback->services->sink,
                  "without nftables a run serves %d pairs of name and port; further ones need the "
                  "proxy variables",
                  MAX_LISTENERS);
    fallback->warned_full = true;
    return false;
}

/* A denied port gets no listener, so that the sandbox's own servers can bind it. They can't bind a
 * privileged port anyway, so that gets one, which lets the denial be reported. */
static bool is_wanted(const struct fallback_listener *listener)
{
    struct endpoint target = target_of(listener);
    return listener->port < 1024 ||
           net_check(listener->fallback->services->ruleset->network, &target).outcome !=
               VERDICT_DENY;
}

static bool listen_for_new_name(void *argument, const struct address *address)
{
    struct fallback_listeners *fallback = argument;
    struct error error;
    for (size_t i = 0; i < fallback->port_count && has_room(fallback); i++) {
        struct fallback_listener *listener = &fallback->listeners[fallback->count];
        *listener = (struct fallback_listener){fallback, NULL, *address, fallback->ports[i]};
        if (is_wanted(listener) &&
            socket_client_request(fallback->services->socket_client, SOCKET_TCP4, on_socket,
                                  listener, &error)) {
            fallback->count++;
            fallback->awaited++;
        }
    }
    return fallback->awaited != 0;
}

static void add_port(struct fallback_listeners *fallback, uint16_t port)
{
    for (size_t i = 0; i < fallback->port_count; i++)
        if (fallback->ports[i] == port)
            return;
    fallback->ports[fallback->port_count++] = port;
}

static void choose_ports(struct fallback_listeners *fallback)
{
    static const uint16_t usual[] = {443, 80, 22};
    uint16_t named[MAX_PORTS - COUNT_OF(usual)];
    size_t count = net_rules_ports(fallback->services->ruleset->network, named, COUNT_OF(named));
    if (count > COUNT_OF(named))
        sink_warn(fallback->services->sink,
                  "without nftables only %zu of the policy's %zu ports are served", COUNT_OF(named),
                  count);
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        add_port(fallback, usual[i]);
    for (size_t i = 0; i < count && i < COUNT_OF(named); i++)
        add_port(fallback, named[i]);
}

struct fallback_listeners *fallback_listeners_new(const struct services *services,
                                                  const struct fake_ips *fake_ips,
                                                  struct stub *stub, struct error *error)
{
    struct fallback_listeners *fallback = allocate(sizeof *fallback, error);
    if (!fallback)
        return NULL;
    fallback->services = services;
    fallback->fake_ips = fake_ips;
    fallback->stub = stub;
    choose_ports(fallback);
    stub_on_new_name(stub, listen_for_new_name, fallback);
    return fallback;
}

void fallback_listeners_free(struct fallback_listeners *fallback)
{
    for (size_t i = 0; fallback && i < fallback->count; i++)
        acceptor_free(fallback->listeners[i].acceptor);
    free(fallback);
}
