#include "netns/linux/transparent.h"

#include "base/fd.h"
#include "netns/binding.h"
#include "netns/fake_ip.h"
#include "netns/linux/fallback_listeners.h"
#include "netns/linux/netlink.h"
#include "netns/linux/nflog.h"
#include "netns/linux/redirect.h"
#include "proxy/io/acceptor.h"
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include <linux/rtnetlink.h>

#define KEEPALIVE_SECONDS 20
#define PROXY_MODE_ADVICE "set network.mode to \"proxy\" to do without"

/* Where redirected connections of one family arrive. */
struct redirect_port {
    struct transparent *transparent;
    sa_family_t family;
    uint16_t port; /* 0 if the kernel lacks the family */
    struct acceptor *acceptor;
};

struct transparent {
    const struct port_plan *port_plan;
    struct services *services;
    struct fake_ips fake_ips;
    struct redirect_port four, six;
    int netfilter;
    int redirect_error; /* why there is no redirect, or 0 */
    bool redirects_six, logs, redirects_all;
    struct nflog *nflog;
    struct stub *stub;
    struct fallback_listeners *fallback;
    struct error stub_error;
};

static void on_client(void *argument, int fd, const struct sockaddr *peer)
{
    (void)peer;
    const struct redirect_port *redirect_port = argument;
    struct address dialled;
    struct endpoint target;
    /* If the original destination is loopback, the client connected to this port directly and has
     * no target. */
    if (!redirect_origin(fd, redirect_port->family, &dialled, &target.port) ||
        address_is_loopback(&dialled)) {
        close_with_reset(fd);
        return;
    }
    fake_ip_host_at(&redirect_port->transparent->fake_ips, &dialled, &target.host);
    proxy_adopt(redirect_port->transparent->services->proxy, fd, &target);
}

/* For a client that looks a name up itself and then asks the proxy for the address. */
static void translate_fake_ip(void *argument, struct host *host)
{
    struct address address = host->address;
    fake_ip_host_at(argument, &address, host);
}

/* Conntrack forgets a half-closed connection after a minute without packets, and a later reply
 * would be lost. TCP keepalives prevent that. Accepted sockets inherit these options. */
static bool keep_alive(int listener)
{
    return fd_set_option(listener, SOL_SOCKET, SO_KEEPALIVE, 1) &&
           fd_set_option(listener, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS) &&
           fd_set_option(listener, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_SECONDS);
}

static bool open_redirect_port(void *argument, int fd, struct error *error)
{
    struct redirect_port *redirect_port = argument;
    struct address loopback = loopback_address(redirect_port->family);
    if (fd >= 0 && keep_alive(fd))
        redirect_port->port =
            port_plan_listen_spare(redirect_port->transparent->port_plan, fd, &loopback);
    if (!redirect_port->port) {
        fd_close(&fd);
        return redirect_port->family == AF_INET6 ||
               fail_errno(error, "can't listen in the sandbox");
    }
    redirect_port->acceptor = acceptor_new(redirect_port->transparent->services->base, fd,
                                           on_client, redirect_port, error);
    return redirect_port->acceptor != NULL;
}

static bool open_stub(void *argument, int fd, struct error *error)
{
    (void)error;
    struct transparent *transparent = argument;
    if (fd < 0)
        error_set_errno(&transparent->stub_error, "can't make a socket in the sandbox");
    else
        transparent->stub =
            stub_new(transparent->services, &transparent->fake_ips, fd, &transparent->stub_error);
    return true;
}

/* NFLOG and IPv6 NAT are modules that a kernel may lack, so this retries without them. Without
 * NFLOG, a denial can be reported only if the connection reaches the proxy, so every address is
 * redirected. */
static bool install_rules(struct transparent *transparent)
{
    bool addresses = net_rules_may_allow_addresses(transparent->services->ruleset->network);
    for (int log = transparent->nflog != NULL; log >= 0; log--) {
        for (int six = transparent->six.port != 0; six >= 0; six--) {
            struct redirect redirect = {.port4 = transparent->four.port,
                                        .port6 = six ? transparent->six.port : 0,
                                        .every_address = addresses || !log,
                                        .log = log};
            transparent->redirects_six = six;
            transparent->logs = log;
            transparent->redirects_all = redirect.every_address;
            if (redirect_install(transparent->netfilter, &redirect))
                return true;
        }
    }
    return false;
}

static bool set_up_redirect(void *argument, int fd, struct error *error)
{
    (void)error;
    struct transparent *transparent = argument;
    transparent->netfilter = fd;
    if (fd < 0 || !netlink_is_foreign(fd)) {
        transparent->redirect_error = errno;
        return true;
    }
    transparent->nflog = nflog_new(transparent->services, &transparent->fake_ips, fd);
    transparent->redirect_error = install_rules(transparent) ? 0 : errno;
    if (!transparent->redirect_error &&
        !redirect_untrack_loopback(fd, transparent->redirects_six, transparent->logs))
        sink_debug(transparent->services->sink, "loopback connections stay tracked: %s",
                   strerror(errno));
    return true;
}

/* Addresses and routes on the sandbox's loopback device, the only one that it has. `fd` is a
 * routing socket of that network. Failures leave the cause in errno. */

enum {
    LOOPBACK_INDEX = 1, /* in every network namespace */
    CREATE = NLM_F_CREATE | NLM_F_EXCL | NLM_F_ACK,
};

/* Gives the sandbox a non-loopback address. Without one, getaddrinfo with AI_ADDRCONFIG returns no
 * addresses of that family. In IPv4 this also makes every fake address local. */
static bool routes_add_address(int fd, sa_family_t family)
{
    AUTO_BUFFER struct buffer out = {0};
    struct address own = own_address(family);
    bool four = family == AF_INET;
    struct ifaddrmsg header = {.ifa_family = (uint8_t)family,
                               .ifa_prefixlen = four ? FAKE_IP_PREFIX_BITS : 128,
                               .ifa_flags = four ? 0 : IFA_F_NODAD,
                               .ifa_index = LOOPBACK_INDEX};
    size_t message = netlink_open(&out, RTM_NEWADDR, CREATE, &header, sizeof header);
    attribute_add(&out, IFA_LOCAL, own.bytes, four ? 4 : 16);
    netlink_close(&out, message);
    return netlink_commit(fd, &out);
}

/* Adds a default route through the loopback device, so that every packet reaches the nftables
 * rules. */
static bool routes_add_default(int fd, sa_family_t family)
{
    AUTO_BUFFER struct buffer out = {0};
    uint32_t device = LOOPBACK_INDEX;
    /* IPv6 takes an ordinary route through loopback to mean "unreachable". */
    struct rtmsg header = {.rtm_family = (uint8_t)family,
                           .rtm_table = RT_TABLE_MAIN,
                           .rtm_protocol = RTPROT_STATIC,
                           .rtm_scope = RT_SCOPE_LINK,
                           .rtm_type = family == AF_INET ? RTN_UNICAST : RTN_LOCAL};
    size_t message = netlink_open(&out, RTM_NEWROUTE, CREATE, &header, sizeof header);
    attribute_add(&out, RTA_OIF, &device, sizeof device);
    netlink_close(&out, message);
    return netlink_commit(fd, &out);
}

static bool add_routes(const struct transparent *transparent, int fd)
{
    bool redirected = !transparent->redirect_error;
    if (fd < 0 || !netlink_is_foreign(fd) || !routes_add_address(fd, AF_INET) ||
        (redirected && !routes_add_default(fd, AF_INET)))
        return false;
    bool six = transparent->six.port && routes_add_address(fd, AF_INET6) && redirected &&
               transparent->redirects_six && routes_add_default(fd, AF_INET6);
    if (!six)
        sink_debug(transparent->services->sink, "connections to IPv6 addresses aren't redirected");
    return true;
}

static bool start_fallback_listeners(struct transparent *transparent, struct error *error)
{
    const struct services *services = transparent->services;
    if (!sink_fallback(
            services->sink, error,
            "nftables is unavailable (%s), so clients that ignore the proxy variables "
            "reach only names, on ports 22, 80, 443 and those that rules name; " PROXY_MODE_ADVICE,
            strerror(transparent->redirect_error)))
        return false;
    transparent->fallback =
        fallback_listeners_new(services, &transparent->fake_ips, transparent->stub, error);
    return transparent->fallback != NULL;
}

/* This step runs last, and chooses a fallback if an earlier one failed. */
static bool set_up_routes(void *argument, int fd, struct error *error)
{
    struct transparent *transparent = argument;
    AUTO_FD int routing = fd;
    if (transparent->stub && !add_routes(transparent, routing)) {
        error_set_errno(&transparent->stub_error, "can't give the sandbox an address");
        stub_free(transparent->stub);
        transparent->stub = NULL;
    }
    if (!transparent->stub)
        return sink_fallback(
            transparent->services->sink, error,
            "clients that ignore the proxy variables reach no host (%s); " PROXY_MODE_ADVICE,
            transparent->stub_error.text);
    return !transparent->redirect_error || start_fallback_listeners(transparent, error);
}

struct transparent *transparent_new(const struct port_plan *port_plan, struct services *services,
                                    struct error *error)
{
    struct transparent *transparent = allocate(sizeof *transparent, error);
    if (!transparent)
        return NULL;
    *transparent = (struct transparent){.port_plan = port_plan,
                                        .services = services,
                                        .four = {transparent, AF_INET},
                                        .six = {transparent, AF_INET6},
                                        .netfilter = -1};
    return transparent;
}

bool transparent_start(struct transparent *transparent, struct error *error)
{
    struct setup *setup = &transparent->services->setup;
    proxy_set_translation(transparent->services->proxy, translate_fake_ip, &transparent->fake_ips);
    return setup_add(setup, SOCKET_TCP4, open_redirect_port, &transparent->four, error) &&
           setup_add(setup, SOCKET_TCP6, open_redirect_port, &transparent->six, error) &&
           setup_add(setup, SOCKET_UDP4, open_stub, transparent, error) &&
           setup_add(setup, SOCKET_NETFILTER, set_up_redirect, transparent, error) &&
           setup_add(setup, SOCKET_ROUTE, set_up_routes, transparent, error);
}

void transparent_update(struct transparent *transparent)
{
    if (!transparent || transparent->netfilter < 0 || transparent->redirect_error ||
        transparent->redirects_all ||
        !net_rules_may_allow_addresses(transparent->services->ruleset->network))
        return;
    const struct redirect redirect = {.port4 = transparent->four.port,
                                      .port6 =
                                          transparent->redirects_six ? transparent->six.port : 0,
                                      .every_address = true,
                                      .log = transparent->logs,
                                      .replaces = true};
    transparent_finish(transparent); /* the kernel's answer comes on the log's socket */
    transparent->redirects_all = redirect_install(transparent->netfilter, &redirect);
    if (!transparent->redirects_all)
        sink_warn(transparent->services->sink,
                  "until a restart, only clients that use the proxy variables reach the newly "
                  "allowed addresses: %s",
                  strerror(errno));
}

void transparent_finish(struct transparent *transparent)
{
    if (transparent && transparent->nflog)
        nflog_drain(transparent->nflog);
}

void transparent_free(struct transparent *transparent)
{
    if (!transparent)
        return;
    proxy_set_translation(transparent->services->proxy, NULL, NULL);
    fallback_listeners_free(transparent->fallback);
    stub_free(transparent->stub);
    nflog_free(transparent->nflog);
    fd_close(&transparent->netfilter);
    acceptor_free(transparent->four.acceptor);
    acceptor_free(transparent->six.acceptor);
    fake_ip_free(&transparent->fake_ips);
    free(transparent);
}
