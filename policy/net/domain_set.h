/* The entries of allowedDomains and deniedDomains, hashed by name: a match takes one look-up for
 * each label of the host, however many rules there are. A set borrows the text of its rules; `{0}`
 * is an empty one. */
#pragma once

#include "base/table.h"
#include "policy/core/policy.h"
#include "policy/net/host.h"

enum domain_reach {
    DOMAIN_EXACT,
    DOMAIN_BELOW, /* `*.a.test` */
    DOMAIN_ANY,   /* `*` */
};

struct domain_pattern {
    enum domain_reach reach;
    struct host host; /* empty for DOMAIN_ANY */
    uint16_t port;    /* 0 for every port */
};

/* The error shows what to write instead. */
bool domain_pattern_parse(struct domain_pattern *pattern, const char *text, struct error *error)
    MUST_USE;

#define DOMAIN_TEXT_SIZE (HOST_TEXT_SIZE + 2)

/* Writes the pattern without its port. */
void domain_pattern_name(const struct domain_pattern *pattern, char out[DOMAIN_TEXT_SIZE]);
/* Ignores the pattern's port. */
bool domain_pattern_covers(const struct domain_pattern *pattern, const struct host *host);
/* Whether one pattern matches all that another does. */
bool domain_pattern_contains(const struct domain_pattern *wide,
                             const struct domain_pattern *narrow);

/* Whether a rule about HTTP applies to a port. One that names no port leaves SSH's alone. */
static inline bool domain_port_covers_http(uint16_t named, uint16_t port)
{
    return named ? named == port : port != 22;
}

struct domain_set {
    struct table table;
    struct arena arena;
    const struct domain_entry *any; /* the rules for `*` */
    bool has_addresses;
};

/* Start from `{0}`; each search adds to it. A member is NULL if no such rule matches. */
struct domain_match {
    const struct rule *deny;      /* a managed one, else the most specific */
    const struct rule *allow;     /* the most specific, but never `*` */
    const struct rule *allow_any; /* `*` */
};

void domain_set_free(struct domain_set *set);
/* False if memory ran out. */
bool domain_set_add(struct domain_set *set, const struct domain_pattern *pattern,
                    const struct rule *rule, bool deny) MUST_USE;

/* `name` is a canonical host's text. Port 0 asks whether any port is allowed: a deny then matches
 * only if it covers every port, and an allow matches if its port is not denied. */
void domain_set_match(const struct domain_set *set, const char *name, uint16_t port,
                      struct domain_match *match);
