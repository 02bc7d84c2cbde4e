/* From names to addresses: localhost and the hosts file, then DNS behind a bounded cache that
 * honours TTLs. Those who ask for one name at the same time share a look-up. */
#pragma once

#include "proxy/dial/hosts_file.h"
#include <sys/queue.h>

struct event_base;

/* The caller fills in `event`, and owns the struct. The resolver writes `answer` and activates the
 * event when there is news: each address family is passed on as it arrives, and addresses keep
 * their places in the list. */
struct resolver_waiter {
    struct event *event;
    struct resolved answer;
    bool waiting;
    LIST_ENTRY(resolver_waiter) link;
};

/* NULL if memory ran out. */
struct resolver *resolver_new(struct event_base *base);
/* Nobody may be waiting. */
void resolver_free(struct resolver *resolver);

/* Answers what needs no DNS. */
bool resolver_local(struct resolver *resolver, const struct host *name, struct resolved *answer);
/* The `index`th name to ask DNS for, with the search domains applied; false after the last. */
bool resolver_candidate(struct resolver *resolver, const struct host *name, size_t index,
                        struct host *candidate);
/* The waiter's answer may be complete on return. */
void resolver_ask(struct resolver *resolver, const struct host *name,
                  struct resolver_waiter *waiter);
/* Harmless if the waiter isn't waiting. */
void resolver_cancel(struct resolver_waiter *waiter);
