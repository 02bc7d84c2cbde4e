/* From an endpoint to a connected socket: look the name up, judge each address, and race those
 * that pass. The address that was judged is thus the one dialled. */
#pragma once

#include "proxy/dial/address_facts.h"
#include "proxy/dial/happy_eyeballs.h"
#include "proxy/dial/outbound.h"
#include "proxy/dial/resolver.h"

/* What all the dials of one loop share. */
struct connect_context {
    struct resolver *resolver;
    struct fact_sources facts;
    struct slow_addresses slow_addresses;
};

struct connector {
    struct connect_context *context;
    const struct net_rules *rules;
    const struct endpoint *target;
    struct resolver_waiter waiter;
    size_t candidates, checked_count;
    struct happy_eyeballs eyeballs;
    struct address_facts allowed[RESOLVED_MAX_ADDRESSES];
    size_t allowed_count;

    /* The outcome. */
    enum dial_status status;
    int fd; /* for the caller to take */
    struct verdict verdict;
    struct address_facts facts; /* of the address that was reached, denied or tried */
    char detail[400];
};

/* `connector` is zeroed; the rest is borrowed. With no rules, any address passes. `wake` is
 * activated when connect_step has work to do. */
void connect_init(struct connector *connector, struct connect_context *context,
                  const struct net_rules *rules, const struct endpoint *target, struct event *wake);
/* True once the outcome is known. */
bool connect_step(struct connector *connector);
/* Sets the outcome of a reach that has run out of time. */
void connect_expire(struct connector *connector);
void connect_end(struct connector *connector);

/* Judges a target's literal address without dialling it. If it fails, the outcome is set. */
bool connect_permitted(struct connector *connector);
