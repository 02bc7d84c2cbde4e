/* The master's workers: starting them, hearing from them, and burying them. */
#pragma once

#include "proxy/service/worker.h"
#include <sys/queue.h>
#include <sys/types.h>

enum member_state {
    MEMBER_STARTING,
    MEMBER_SERVING,
    MEMBER_TOLD,    /* to retire or stop */
    MEMBER_RETIRED, /* it has said that it accepts no more */
};

struct member {
    LIST_ENTRY(member) link;
    struct crew *crew;
    pid_t pid;
    unsigned index, seat, generation;
    enum member_state state;
    int channel;
    struct event *readable;
    struct buffer heard; /* the start of a line */
};

/* The caller fills in all but the last two, and owns what they point to. */
struct crew {
    struct event_base *base;
    struct ledger *ledger;
    void *context;
    /* Whole lines for the audit log. */
    void (*on_records)(void *context, const char *lines, size_t size);
    /* `status` is waitpid's. The member is freed afterwards. */
    void (*on_end)(void *context, const struct member *member, int status);
    /* In a new worker: lets go of all that is the master's alone, the loop included. */
    void (*on_fork)(void *context);

    LIST_HEAD(, member) members;
    bool seated[LEDGER_SEATS];
};

/* Fills in the start's seat and channel. Not from within the loop. */
bool crew_hire(struct crew *crew, struct worker_start start, unsigned generation,
               struct error *error) MUST_USE;
/* These take 0 for every generation. */
void crew_order(struct crew *crew, unsigned generation, enum order order);
size_t crew_count(const struct crew *crew, unsigned generation, enum member_state state);
bool crew_has(const struct crew *crew, unsigned generation, unsigned index);
bool crew_has_older(const struct crew *crew, unsigned generation);
/* Kills those that are left. */
void crew_disband(struct crew *crew);
