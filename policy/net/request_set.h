/* The entries of allowedRequests and deniedRequests, hashed by host, and their verdict on a
 * request. A set borrows its rules; `{0}` is an empty one. */
#pragma once

#include "base/strvec.h"
#include "policy/core/verdict.h"
#include "policy/net/request_rule.h"

#define ALLOWED_REQUESTS "network.allowedRequests"
#define DENIED_REQUESTS "network.deniedRequests"

struct request_set {
    struct table hosts;
    struct strvec names; /* of those hosts, as termination_list_hosts gives them */
    struct arena arena;
};

void request_set_free(struct request_set *set);
bool request_set_add(struct request_set *set, const struct request_rule *parsed,
                     const struct rule *rule, bool deny) MUST_USE;

/* An entry of each list that names a host, or NULL. */
struct request_naming {
    const struct rule *allow, *deny;
};

struct request_naming request_set_naming(const struct request_set *set,
                                         const struct endpoint *target);
/* An allow with no pattern means that no rule applies. A denial with GRANT_REQUEST means that the
 * host has allow rules and none matches. */
struct verdict request_set_check(const struct request_set *set, const struct endpoint *target,
                                 const struct request_line *line);
