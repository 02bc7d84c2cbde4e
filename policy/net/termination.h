/* Says on which hosts the proxy must end TLS and read the requests, and why. On such a host nothing
 * is tunnelled: whatever is not HTTP is refused. A new kind of rule that needs to see requests adds
 * a reason here. Results borrow from the rules and the secrets. `secrets` may be NULL. */
#pragma once

#include "base/strvec.h"
#include "policy/net/net_rules.h"
#include "policy/net/secret_set.h"

enum termination_reason {
    TERMINATE_FOR_REQUESTS = 1, /* allowedRequests or deniedRequests names the host */
    TERMINATE_FOR_SECRET = 2,   /* a secret that has a value is bound to it */
    TERMINATE_FOR_GIT = 4,      /* git.fetch or git.push names it, on any port */
    TERMINATE_FOR_PACKAGES = 8, /* it is a registry, and there are rules on packages */
};

struct termination {
    unsigned reasons;        /* 0 if the host is tunnelled */
    const char *field;       /* of the first reason */
    const struct rule *rule; /* the entry of that field that names the host */
};

/* Whether any host is terminated. If not, a run needs neither a CA nor OpenSSL. */
bool termination_is_needed(const struct net_rules *rules, const struct secret_set *secrets);
struct termination termination_find(const struct net_rules *rules, const struct secret_set *secrets,
                                    const struct endpoint *target);
/* Adds each terminated host once, for the CA's name constraints: `a.test`, `*.a.test`, a bare
 * address, or `*`. */
void termination_list_hosts(const struct net_rules *rules, const struct secret_set *secrets,
                            struct strvec *hosts);

enum termination_problem {
    TERMINATION_NOT_HTTP,
    TERMINATION_OTHER_HOST,  /* the TLS server name or the Host header differs from the target */
    TERMINATION_CA_REJECTED, /* the client broke off the handshake, as one that pins does */
    TERMINATION_UNVERIFIED,  /* the server's certificate failed */
    TERMINATION_UNAVAILABLE, /* the proxy has no CA */
};

/* The denial of a connection to a terminated host. */
struct verdict termination_denial(const struct termination *termination,
                                  enum termination_problem problem);
/* Like net_check_sni, for a tunnel. It also denies a ClientHello that names a terminated host,
 * since a server that has both names would take requests that nobody has checked. */
struct verdict termination_check_sni(const struct net_rules *rules,
                                     const struct secret_set *secrets,
                                     const struct endpoint *target, const struct host *server_name);
