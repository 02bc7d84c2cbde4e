/* Connects to an endpoint: resolves its name, checks each address against the rules, and tries the
 * allowed ones with Happy Eyeballs. The address that was checked is the one that is dialled, so DNS
 * rebinding gains nothing. */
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

/* `connector` must be zeroed, and the other arguments are borrowed. If `rules` is NULL, every
 * address is allowed. `wake` is activated when connect_step has work to do. */
void connect_init(struct connector *connector, struct connect_context *context,
                  const struct net_rules *rules, const struct endpoint *target, struct event *wake);
/* Does what it can without blocking. Returns true once the outcome is set. */
bool connect_step(struct connector *connector);
/* Sets the outcome of a connector that has timed out. */
void connect_expire(struct connector *connector);
void connect_end(struct connector *connector);

/* Checks a target that is an IP address, without dialling it; a name always passes. If it returns
 * false, the outcome is set. */
bool connect_permitted(struct connector *connector);
