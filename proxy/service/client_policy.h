/* The rules of one client policy, under the denies of the service's own. Clients that name the same
 * policy share one. */
#pragma once

#include "policy/core/context.h"
#include "policy/net/net_rules.h"
#include "policy/net/secret_set.h"

struct client_policy {
    struct client_policy *next;
    const char *name;   /* a template or an absolute path; NULL for the service's own policy */
    struct policy *own; /* likewise NULL */
    struct policy merged, lenient;
    struct net_rules *network;
    struct ssh_rules *ssh;
    struct net_rules *binding; /* what holds in report mode; NULL until asked for */
    struct secret_set secrets; /* filled in and renewed by client_secrets.h */
    struct arena arena;
};

/* Finds the client policy in the list, or loads it and adds it. `top` must outlive the list. */
struct client_policy *client_policy_get(struct client_policy **list, const struct policy *top,
                                        const struct rule *name, const struct context *context,
                                        struct error *error);
bool client_policy_make_binding(struct client_policy *entry, const struct policy *top,
                                struct error *error) MUST_USE;
void client_policy_free_all(struct client_policy *list);
