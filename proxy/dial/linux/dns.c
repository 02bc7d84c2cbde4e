/* DNS through c-ares, which is set up at the first query and again when resolv.conf changes. */
#include "proxy/dial/dns.h"

#include "base/clock.h"
#include "base/text.h"
#include "proxy/dial/file_watch.h"
#include "proxy/dial/search_domains.h"
#include <event2/event.h>
#include <string.h>
#include <sys/select.h>

/* Newer releases of c-ares deprecate functions whose replacements are missing from 1.18. */
#define CARES_NO_DEPRECATED
#include <ares.h>

/* c-ares doubles the timeout at each retry, and still accepts a late answer to an earlier try. */
#define FIRST_WAIT_MS 1500
#define TRIES 3

/* Newer releases keep a cache with no bound on its size, unless this option is given as zero. */
#ifdef ARES_OPT_QUERY_CACHE
#define NO_QUERY_CACHE ARES_OPT_QUERY_CACHE
#else
#define NO_QUERY_CACHE 0
#endif

struct dns_socket {
    struct dns_socket *next;
    struct event *event;
};

struct dns {
    struct event_base *base;
    ares_channel channel;
    struct event *timer;
    struct dns_socket *sockets;
    size_t pending;
    uint64_t heard_ms; /* when a server last answered, or the first query after idling began */
    struct file_watch servers_watch;
};

static void arm_timer(struct dns *dns)
{
    struct timeval wait;
    if (ares_timeout(dns->channel, NULL, &wait))
        evtimer_add(dns->timer, &wait);
    else
        evtimer_del(dns->timer);
}

static void on_event(evutil_socket_t fd, short what, void *argument)
{
    struct dns *dns = argument;
    ares_process_fd(dns->channel, what & EV_READ ? fd : ARES_SOCKET_BAD,
                    what & EV_WRITE ? fd : ARES_SOCKET_BAD);
    arm_timer(dns);
}

static void forget_socket(struct dns *dns, ares_socket_t fd)
{
    for (struct dns_socket **link = &dns->sockets; *link; link = &(*link)->next) {
        struct dns_socket *watched = *link;
        if (event_get_fd(watched->event) != fd)
            continue;
        *link = watched->next;
        event_free(watched->event);
        free(watched);
        return;
    }
}

/* If memory runs out here, the socket goes unwatched and its queries time out. */
static void on_socket_state(void *argument, ares_socket_t fd, int readable, int writable)
{
    struct dns *dns = argument;
    forget_socket(dns, fd);
    struct dns_socket *watched = readable || writable ? malloc(sizeof *watched) : NULL;
    if (!watched)
        return;
    short what = (short)(EV_PERSIST | (readable ? EV_READ : 0) | (writable ? EV_WRITE : 0));
    *watched = (struct dns_socket){dns->sockets, event_new(dns->base, fd, what, on_event, dns)};
    if (!watched->event) {
        free(watched);
        return;
    }
    dns->sockets = watched;
    event_add(watched->event, NULL);
}

static void close_channel(struct dns *dns)
{
    if (!dns->channel)
        return;
    ares_destroy(dns->channel);
    dns->channel = NULL;
    evtimer_del(dns->timer);
    while (dns->sockets)
        forget_socket(dns, event_get_fd(dns->sockets->event));
}

/* Opens the channel, or reopens it if resolv.conf has changed. Closing a channel fails its pending
 * queries, so that waits until there are none. A busy proxy whose servers are down always has some,
 * so the channel is also closed once the servers have been silent for FIRST_WAIT_MS. */
static int open_channel(struct dns *dns)
{
    if (dns->pending == 0)
        dns->heard_ms = clock_ms();
    bool expendable = dns->pending == 0 || clock_ms() - dns->heard_ms > FIRST_WAIT_MS;
    if (expendable && file_watch_changed(&dns->servers_watch, RESOLV_CONF))
        close_channel(dns);
    if (dns->channel)
        return ARES_SUCCESS;
    char dns_only[] = "b";
    struct ares_options options = {
        .timeout = FIRST_WAIT_MS,
        .tries = TRIES,
        .lookups = dns_only,
        .sock_state_cb = on_socket_state,
        .sock_state_cb_data = dns,
    };
    return ares_init_options(&dns->channel, &options,
                             ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_LOOKUPS |
                                 ARES_OPT_DOMAINS | ARES_OPT_SOCK_STATE_CB | NO_QUERY_CACHE);
}

struct dns *dns_new(struct event_base *base)
{
    struct dns *dns = calloc(1, sizeof *dns);
    if (!dns)
        return NULL;
    dns->base = base;
    dns->timer = evtimer_new(base, on_event, dns);
    if (dns->timer)
        return dns;
    free(dns);
    return NULL;
}

void dns_free(struct dns *dns)
{
    if (!dns)
        return;
    close_channel(dns);
    event_free(dns->timer);
    free(dns);
}

static const char *failure_of(int status)
{
    switch (status) {
    case ARES_SUCCESS:
    case ARES_ENOTFOUND:
    case ARES_ENODATA:
        return NULL;
    case ARES_ETIMEOUT:
        return "no DNS server in " RESOLV_CONF " answered in time";
    case ARES_ECONNREFUSED:
        return "the DNS servers in " RESOLV_CONF " are down or refuse to answer";
    case ARES_EDESTRUCTION:
        return "the lookup was abandoned, as " RESOLV_CONF " changed";
    default:
        return ares_strerror(status);
    }
}

static void shorten(uint32_t *ttl, int seconds)
{
    if (seconds < 0 || (uint32_t)seconds < *ttl)
        *ttl = seconds < 0 ? 0 : (uint32_t)seconds;
}

static void on_reply(void *argument, int status, int timeouts, struct ares_addrinfo *info)
{
    (void)timeouts;
    struct dns_request *query = argument;
    struct dns_reply reply = {.ttl = UINT32_MAX, .failure = failure_of(status)};
    if (info) {
        for (struct ares_addrinfo_cname *alias = info->cnames; alias; alias = alias->next)
            shorten(&reply.ttl, alias->ttl);
        for (struct ares_addrinfo_node *node = info->nodes;
             node && reply.count < DNS_ADDRESSES_MOST; node = node->ai_next) {
            reply.count += address_from_socket(&reply.addresses[reply.count], NULL, node->ai_addr);
            shorten(&reply.ttl, node->ai_ttl);
        }
        ares_freeaddrinfo(info);
    }
    if (!reply.failure)
        query->dns->heard_ms = clock_ms();
    query->dns->pending--;
    query->done(query->argument, &reply);
}

void dns_ask(struct dns *dns, const char *name, sa_family_t family, struct dns_request *query)
{
    int status = open_channel(dns);
    query->dns = dns;
    dns->pending++;
    if (status != ARES_SUCCESS) {
        on_reply(query, status, 0, NULL);
        return;
    }
    char absolute[HOST_TEXT_SIZE + 1];
    text_format(absolute, sizeof absolute, "%s.", name);
    /* To sort the addresses, c-ares would open a socket for each. */
    const struct ares_addrinfo_hints hints = {.ai_flags = ARES_AI_NOSORT, .ai_family = family};
    ares_getaddrinfo(dns->channel, absolute, NULL, &hints, on_reply, query);
    arm_timer(dns);
}
