/* DNS queries on the event loop. Each platform has its own client. Nothing is cached here. */
#pragma once

#include "policy/net/host.h"

#define DNS_ADDRESSES_MOST 8

struct event_base;

struct dns_reply {
    struct address addresses[DNS_ADDRESSES_MOST];
    size_t count;
    uint32_t ttl;        /* in seconds */
    const char *failure; /* a static string; NULL if a server answered, even with no address */
};

/* The caller keeps this alive until `done` is called. That happens exactly once: possibly from
 * within dns_ask, and at the latest from dns_free. `done` must not call into this module. */
struct dns_request {
    void (*done)(void *argument, const struct dns_reply *reply);
    void *argument;
    struct dns *dns;
};

/* Returns NULL if memory ran out. */
struct dns *dns_new(struct event_base *base);
void dns_free(struct dns *dns);
/* Asks for exactly this name, with no search domain. */
void dns_ask(struct dns *dns, const char *name, sa_family_t family, struct dns_request *query);
