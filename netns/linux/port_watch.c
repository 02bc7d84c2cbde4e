#include "netns/linux/port_watch.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "netns/sock_diag.h"
#include <string.h>

enum {
    MOST_PORTS = 64,
    POLL_MS = 500,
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
    struct event *timer;
    struct watched_port ports[MOST_PORTS];
    size_t count;
    uint64_t host_listed_ms, connections_due_ms;
    uint8_t host_ports[(UINT16_MAX + 1) / 8]; /* a bit for each that has a listener */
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

static void note_listener(void *argument, const struct tcp_socket *socket)
{
    struct port_watch *watch = argument;
    bool is_server = socket->port >= FIRST_SERVER_PORT && socket->port <= LAST_SERVER_PORT &&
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

static void on_poll(evutil_socket_t unused, short what, void *argument)
{
    struct port_watch *watch = argument;
    (void)unused, (void)what;
    for (size_t i = 0; i < watch->count; i++)
        watch->ports[i].listening = false;
    if (!sock_diag_each(watch->diag, TCP_LISTENERS, note_listener, watch)) {
        event_del(watch->timer);
        return;
    }
    if (clock_ms() >= watch->connections_due_ms)
        list_connections_if_due(watch, 0);
    if (watch->services->sink->watch_reads)
        report_ports(watch, MONITOR_DELAY_MS);
}

static void note_host_listener(void *argument, const struct tcp_socket *socket)
{
    struct port_watch *watch = argument;
    if (listens_on_loopback(socket))
        watch->host_ports[socket->port / 8] |= (uint8_t)(1U << socket->port % 8);
}

static bool host_listens(struct port_watch *watch, uint16_t number)
{
    if (clock_ms() - watch->host_listed_ms >= HOST_LIST_MS) {
        AUTO_FD int diag = sock_diag_open();
        memset(watch->host_ports, 0, sizeof watch->host_ports);
        if (diag >= 0)
            sock_diag_each(diag, TCP_LISTENERS, note_host_listener, watch);
        watch->host_listed_ms = clock_ms();
    }
    return watch->host_ports[number / 8] >> number % 8 & 1;
}

void port_watch_refused(struct port_watch *watch, uint16_t number)
{
    struct watched_port *port =
        watch && host_listens(watch, number) ? add_port(watch, number) : NULL;
    if (port)
        port->refused = true;
}

void port_watch_finish(struct port_watch *watch)
{
    if (!watch)
        return;
    event_del(watch->timer);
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
    watch->timer = event_new(services->base, -1, EV_PERSIST, on_poll, watch);
    if (watch->timer && event_add(watch->timer, &(struct timeval){.tv_usec = POLL_MS * 1000L}) == 0)
        return watch;
    port_watch_free(watch);
    return NULL;
}

void port_watch_free(struct port_watch *watch)
{
    if (!watch)
        return;
    event_release(&watch->timer);
    free(watch);
}
