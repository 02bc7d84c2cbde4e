/* Parses what the user typed after `picket allow KIND` into an entry to store, and a query that
 * tests whether it is allowed. The caller owns the struct. */
#pragma once

#include "base/strvec.h"
#include "policy/query.h"

#define GRANT_MAX_RANGE 1024

struct grant_value {
    const char *field; /* the list that grants it */
    struct buffer entry;
    enum verdict_kind kind;
    struct buffer subject; /* empty if there is nothing to query: a git key, or an absent agent */
};

void grant_value_free(struct grant_value *value);
/* A path is stored relative to the folder `start` if it lies there. "" is for no such folder. */
bool grant_value_parse(struct grant_value *value, enum verdict_grant grant, const char *text,
                       const struct context *context, const char *start, struct error *error)
    MUST_USE;

/* Adds each port of FIRST-LAST, or else the text as it is. */
bool grant_expand_ports(const char *text, struct strvec *ports, struct error *error) MUST_USE;
/* Appends the `struct policy_grant`s that pass one variable for a run, and change no other's fate.
 * `policy` is the run's, without them. They borrow `name` and `flag`. */
bool grant_add_variable(struct buffer *grants, const struct policy *policy, const char *name,
                        const char *flag, struct error *error) MUST_USE;
/* Appends the `struct policy_grant`s that open one port of the host's loopback for a run, and no
 * other. `policy` is the run's, without them. They borrow `port`, `flag` and text in `arena`. */
void grant_add_local_port(struct buffer *grants, struct arena *arena, const struct policy *policy,
                          const char *port, const char *flag);
/* Appends the JSON value of `extends` for the argument of --template: one name, or a list. */
bool grant_add_templates(struct buffer *out, const char *names, struct error *error) MUST_USE;
