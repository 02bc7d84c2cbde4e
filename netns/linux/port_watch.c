#include "netns/linux/port_watch.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "netns/binding.h"
#include "netns/linux/expose.h"
#include "netns/linux/watch_timer.h"
#include "netns/sock_diag.h"
#include <string.h>

enum {
    MOST_PORTS = 64,
    HOST_LIST_MS = 200,     /* how long a list of the host's listeners is used */
    CONNECTIONS_MS = 30000, /* between lists of connections; half of TIME_WAIT */
    MONITOR_DELAY_MS = 2000,
    /* Picket's own listeners are below this range, and ports that the kernel chose are above. */
    FIRST_SERVER_PORT = 1024,
    LAST_SERVER_PORT = 32767,
};

struct watched_port {
    uint16_t number;
    uint64_t since_ms;
    bool refused;   /* while the host listened on it */
    bool listening; /* at the last poll */
    bool served, connected, reported;
};

struct port_watch {
    const struct services *services;
    const struct port_plan *port_plan;
    int diag;
    struct watch_timer *timer;
    struct watched_port ports[MOST_PORTS];
    size_t count;
    uint64_t host_listed_ms, connections_due_ms;
    struct port_set host_ports; /* those with a listener */
    struct port_set own_ports;  /* on which picket listens in the sandbox */
    struct port_set servers;    /* for "auto", at the last poll */
    bool any_server;
    bool begun; /* "auto" is on, and `own_ports` is known */
};

static struct watched_port *find_port(struct port_watch *watch, uint16_t number)
{
    for (size_t i = 0; i < watch->count; i++)
        if (watch->ports[i].number == number)
            return &watch->ports[i];
    return NULL;
}

static bool is_planned(const struct port_watch *watch, uint16_t number)
{
    const struct port_plan *plan = watch->port_plan;
    for (size_t i = 0; i < plan->local_count; i++)
        if (plan->local[i] == number)
            return true;
    return ports_has_inner(&plan->exposed, number) || number == plan->http_port ||
           number == plan->socks_port;
}

/* Returns NULL for a port that has a use already, or if too many are watched. */
static struct watched_port *add_port(struct port_watch *watch, uint16_t number)
{
    struct watched_port *port = find_port(watch, number);
    if (port || watch->count == MOST_PORTS || is_planned(watch, number))
        return port;
    port = &watch->ports[watch->count++];
    *port = (struct watched_port){.number = number, .since_ms = clock_ms()};
    watch->connections_due_ms = 0;
    return port;
}

static bool listens_on_loopback(const struct tcp_socket *socket)
{
    const struct address any = {.family = socket->address.family};
    return address_is_loopback(&socket->address) || address_equal(&socket->address, &any);
}

/* An exposed port leads to 127.0.0.1 or ::1, and not to the rest of 127.0.0.0/8. */
static bool can_be_exposed(const struct port_watch *watch, const struct tcp_socket *socket)
{
    const struct address any = {.family = socket->address.family};
    const struct address loopback = loopback_address(socket->address.family);
    return (address_equal(&socket->address, &loopback) || address_equal(&socket->address, &any)) &&
           !port_set_has(&watch->own_ports, socket->port) && !is_planned(watch, socket->port);
}

static void note_listener(void *argument, const struct tcp_socket *socket)
{
    struct port_watch *watch = argument;
    bool automatic = watch->port_plan->exposed.automatic;
    if (watch->begun && can_be_exposed(watch, socket)) {
        port_set_add(&watch->servers, socket->port);
        watch->any_server = true;
    }
    bool is_server = !automatic && !is_planned(watch, socket->port) &&
                     socket->port >= FIRST_SERVER_PORT && socket->port <= LAST_SERVER_PORT &&
                     listens_on_loopback(socket);
    struct watched_port *port =
        is_server ? add_port(watch, socket->port) : find_port(watch, socket->port);
    if (!port)
        return;
    port->served = true;
    port->listening |= is_server && !watch->port_plan->exposed_elsewhere;
}

static void note_connection(void *argument, const struct tcp_socket *socket)
{
    if (socket->listening || !address_is_loopback(&socket->address))
        return;
    const uint16_t ends[] = {socket->port, socket->peer_port};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct watched_port *port = find_port(argument, ends[i]);
        if (port)
            port->connected = true;
    }
}

static void report_refusal(const struct port_watch *watch, uint16_t number)
{
    struct endpoint target = {.host.text = "localhost", .port = number};
    char subject[ENDPOINT_TEXT_SIZE];
    endpoint_format(&target, subject);
    struct record record = {.layer = LAYER_TCP,
                            .verdict = net_check(watch->services->ruleset->network, &target),
                            .subject = subject,
                            .value = strchr(subject, ':') + 1,
                            .action = "CONNECT",
                            .host = target.host.text,
                            .port = number};
    if (record.verdict.outcome == VERDICT_DENY)
        sink_record(watch->services->sink, &record);
}

static bool is_due(const struct watched_port *port, uint64_t age_ms)
{
    return !port->reported && !port->connected && clock_ms() - port->since_ms >= age_ms &&
           (port->served ? port->listening : port->refused);
}

/* A closed connection stays listed for a minute, which shows the servers that came and went between
 * two polls. */
static bool list_connections_if_due(struct port_watch *watch, uint64_t age_ms)
{
    bool any = false;
    for (size_t i = 0; i < watch->count; i++)
        any |= is_due(&watch->ports[i], age_ms);
    if (!any)
        return false;
    watch->connections_due_ms = clock_ms() + CONNECTIONS_MS;
    return sock_diag_each(watch->diag, TCP_ALL, note_connection, watch);
}

static void report_ports(struct port_watch *watch, uint64_t age_ms)
{
    if (!list_connections_if_due(watch, age_ms))
        return;
    for (size_t i = 0; i < watch->count; i++) {
        struct watched_port *port = &watch->ports[i];
        char digits[TEXT_DIGITS_MOST + 1];
        if (!is_due(port, age_ms))
            continue;
        port->reported = true;
        text_put_number(digits, port->number, 0);
        if (port->served)
            sink_notice(watch->services->sink, NOTICE_UNEXPOSED, digits, NULL);
        else
            report_refusal(watch, port->number);
    }
}

static bool on_poll(void *argument, bool last)
{
    struct port_watch *watch = argument;
    for (size_t i = 0; i < watch->count; i++)
        watch->ports[i].listening = false;
    watch->servers = (struct port_set){0};
    watch->any_server = false;
    if (!sock_diag_each(watch->diag, TCP_LISTENERS, note_listener, watch))
        return false;
    if (watch->begun)
        exposure_follow(watch->services->exposure, &watch->servers);
    if (last || clock_ms() >= watch->connections_due_ms)
        list_connections_if_due(watch, 0);
    if (watch->services->sink->watch_reads)
        report_ports(watch, MONITOR_DELAY_MS);
    return watch->any_server || watch->count;
}

void port_watch_look(struct port_watch *watch)
{
    if (watch)
        watch_timer_listen(watch->timer, watch->port_plan->exposed.automatic);
}

static void note_own_listener(void *argument, const struct tcp_socket *socket)
{
    struct port_watch *watch = argument;
    if (listens_on_loopback(socket))
        port_set_add(&watch->own_ports, socket->port);
}

bool port_watch_begin(const struct services *services, const struct port_plan *port_plan,
                      struct error *error)
{
    struct port_watch *watch = services->port_watch;
    if (!port_plan->exposed.automatic || port_plan->mode == NET_HOST)
        return true;
    if (watch)
        watch->begun = sock_diag_each(watch->diag, TCP_LISTENERS, note_own_listener, watch);
    return (watch && watch->begun) ||
           sink_fallback(services->sink, error,
                         "\"auto\" exposes no port, since this kernel can't list sockets "
                         "(sock_diag); name each port");
}

static void note_host_listener(void *argument, const struct tcp_socket *socket)
{
    struct port_watch *watch = argument;
    if (listens_on_loopback(socket))
        port_set_add(&watch->host_ports, socket->port);
}

static bool host_listens(struct port_watch *watch, uint16_t number)
{
    if (clock_ms() - watch->host_listed_ms >= HOST_LIST_MS) {
        AUTO_FD int diag = sock_diag_open();
        watch->host_ports = (struct port_set){0};
        if (diag >= 0)
            sock_diag_each(diag, TCP_LISTENERS, note_host_listener, watch);
        watch->host_listed_ms = clock_ms();
    }
    return port_set_has(&watch->host_ports, number);
}

void port_watch_refused(struct port_watch *watch, uint16_t number)
{
    struct watched_port *port =
        watch && host_listens(watch, number) ? add_port(watch, number) : NULL;
    if (!port)
        return;
    port->refused = true;
    watch_timer_wake(watch->timer);
}

void port_watch_finish(struct port_watch *watch)
{
    if (!watch)
        return;
    watch_timer_stop(watch->timer);
    report_ports(watch, 0);
}

struct port_watch *port_watch_new(const struct services *services,
                                  const struct port_plan *port_plan, int diag)
{
    struct port_watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return NULL;
    watch->services = services;
    watch->port_plan = port_plan;
    watch->diag = diag;
    watch->timer = watch_timer_new(services, on_poll, watch);
    if (watch->timer)
        return watch;
    port_watch_free(watch);
    return NULL;
}

void port_watch_free(struct port_watch *watch)
{
    if (!watch)
        return;
    watch_timer_free(watch->timer);
    free(watch);
}
