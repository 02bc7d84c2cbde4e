#include "proxy/service/listeners.h"

#include "base/fd.h"
#include "base/text.h"
#include "proxy/io/sockets.h"
#include "proxy/service/platform.h"
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>

enum {
    BACKLOG = 65535 /* the system lowers it to its own limit */
};

/* A port alone means loopback. Port 0 asks for a free one. */
static bool parse_listen_address(struct endpoint *endpoint, const char *flag, const char *text,
                                 struct error *error)
{
    const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
    size_t host_size = colon ? (size_t)(colon - text) : 0;
    bool local = !colon || text_starts(text, "localhost:");
    bool ambiguous = *text != '[' && memchr(text, ':', host_size);
    uint64_t port = 0;
    if (ambiguous || !text_number(digits, strlen(digits), UINT16_MAX, &port) ||
        !host_parse(&endpoint->host, local ? "127.0.0.1" : text,
                    local ? strlen("127.0.0.1") : host_size, error) ||
        !endpoint->host.is_address)
        return fail(error,
                    "%s %.80s: write an address and a port, such as 127.0.0.1:3128 or "
                    "[::]:3128",
                    flag, text);
    endpoint->port = (uint16_t)port;
    return true;
}

bool listeners_parse(struct listeners *listeners, const struct service_options *options,
                     struct error *error)
{
    if (!options->listen->count)
        return fail(error, "say where to listen, as in --listen 127.0.0.1:3128");
    if (options->listen->count > LISTENER_LIMIT)
        return fail(error, "--listen may be given %d times at most", LISTENER_LIMIT);
    for (; listeners->count < options->listen->count; listeners->count++)
        if (!parse_listen_address(&listeners->proxy[listeners->count].endpoint, "--listen",
                                  options->listen->items[listeners->count], error))
            return false;
    return !options->metrics ||
           parse_listen_address(&listeners->metrics.endpoint, "--metrics", options->metrics, error);
}

const struct endpoint *listeners_exposed(const struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++)
        if (!address_is_loopback(&listeners->proxy[i].endpoint.host.address))
            return &listeners->proxy[i].endpoint;
    return NULL;
}

/* Stores the bound port in `endpoint`, since the system chooses it for port 0. */
static int bind_socket(struct endpoint *endpoint, bool shared, bool only_ipv6)
{
    struct sockaddr_storage address;
    struct address bound;
    socklen_t size = address_to_socket(&endpoint->host.address, endpoint->port, &address);
    AUTO_FD int fd = fd_socket(address.ss_family, SOCK_STREAM, 0);
    bool ready = fd >= 0 && fd_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) &&

                 (!shared || fd_set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1)) &&
                 (address.ss_family != AF_INET6 ||
                  fd_set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, only_ipv6)) &&
                 bind(fd, (struct sockaddr *)&address, size) == 0 &&
                 getsockname(fd, (struct sockaddr *)&address, &size) == 0 &&
                 address_from_socket(&bound, &endpoint->port, (struct sockaddr *)&address);
    return ready ? fd_take(&fd) : -1;
}

/* The port is first bound without SO_REUSEPORT, which fails if it is in use. Otherwise a second
 * service could share it unnoticed. */
static bool open_sockets(struct service_listener *listener, unsigned workers, bool spread,
                         bool only_ipv6)
{
    AUTO_FD int first = bind_socket(&listener->endpoint, false, only_ipv6);
    if (first < 0)
        return false;
    if (spread)
        fd_close(&first);
    while (listener->socket_count < workers) {
        int fd = spread ? bind_socket(&listener->endpoint, true, only_ipv6)
                        : fcntl(first, F_DUPFD_CLOEXEC, 0);
        if (fd < 0)
            return false;
        listener->sockets[listener->socket_count++] = fd;
        if (listen(fd, BACKLOG) != 0)
            return false;
        socket_tune_listener(fd, address_is_loopback(&listener->endpoint.host.address));
    }
    return true;
}

static bool fail_to_listen(const struct service_listener *listener, struct error *error)
{
    char text[ENDPOINT_TEXT_SIZE];
    int code = errno;
    endpoint_format(&listener->endpoint, text);
    const char *advice = code == EADDRINUSE ? "; stop what uses that port, or choose another"
                         : code == EACCES   ? "; choose a port above 1023, or start as root"
                                            : "";
    return fail(error, "can't listen on %s: %s%s", text, strerror(code), advice);
}

/* [::] serves IPv4 too, unless that has a listener of its own. */
static bool has_ipv4(const struct listeners *listeners, uint16_t port)
{
    for (size_t i = 0; i < listeners->count; i++) {
        const struct endpoint *endpoint = &listeners->proxy[i].endpoint;
        if (endpoint->port == port && endpoint->host.address.family == AF_INET)
            return true;
    }
    return false;
}

bool listeners_bind(struct listeners *listeners, const struct service_options *options,
                    struct error *error)
{
    bool spread = options->workers > 1 && platform_spreads_connections();
    for (size_t i = 0; i < listeners->count; i++) {
        struct service_listener *listener = &listeners->proxy[i];
        if (!open_sockets(listener, options->workers, spread,
                          has_ipv4(listeners, listener->endpoint.port)))
            return fail_to_listen(listener, error);
    }
    return !options->metrics || open_sockets(&listeners->metrics, options->workers, false, false) ||
           fail_to_listen(&listeners->metrics, error);
}

int listener_take(struct service_listener *listener, unsigned worker)
{
    return worker < listener->socket_count ? fd_take(&listener->sockets[worker]) : -1;
}

static void listener_close(struct service_listener *listener)
{
    while (listener->socket_count)
        fd_close(&listener->sockets[--listener->socket_count]);
}

void listeners_close(struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++)
        listener_close(&listeners->proxy[i]);
    listener_close(&listeners->metrics);
}
