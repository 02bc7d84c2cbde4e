/* From an endpoint to a connected socket: look the name up, judge each address, and race those
 * that pass. The address that was judged is thus the one dialled. */
#pragma once

#include "proxy/dial/address_facts.h"
#include "proxy/dial/outbound.h"
#include "proxy/dial/race.h"
#include "proxy/dial/resolver.h"

/* What all the dials of one loop share. */
struct reach_context {
    struct resolver *resolver;
    struct fact_sources facts;
    struct laggards laggards;
};

struct reach {
    struct reach_context *context;
    const struct net_rules *rules;
    const struct endpoint *target;
    struct waiter waiter;
    size_t candidates, judged;
    struct race race;
    struct address_facts passed[ANSWER_ADDRESSES_MOST];
    size_t passed_count;

    /* The outcome. */
    enum dial_status status;
    int fd; /* for the caller to take */
    struct verdict verdict;
    struct address_facts facts; /* of the address that was reached, denied or tried */
    char detail[400];
};

/* `reach` is zeroed; the rest is borrowed. With no rules, any address passes. `wake` is activated
 * when reach_step has work to do. */
void reach_init(struct reach *reach, struct reach_context *context, const struct net_rules *rules,
                const struct endpoint *target, struct event *wake);
/* True once the outcome is known. */
bool reach_step(struct reach *reach);
/* Sets the outcome of a reach that has run out of time. */
void reach_expire(struct reach *reach);
void reach_end(struct reach *reach);

/* Judges a target's literal address without dialling it. If it fails, the outcome is set. */
bool reach_permitted(struct reach *reach);
