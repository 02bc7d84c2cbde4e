/* Ranges of addresses in CIDR notation, sets of them, and the ranges that mean something special.
 * A set borrows its rules; `{0}` is an empty one. */
#pragma once

#include "base/table.h"
#include "policy/core/policy.h"
#include "policy/net/host.h"

/* The bits of `first` past the prefix are zero. */
struct address_range {
    struct address first;
    uint8_t prefix;
};

/* `10.0.0.0/8`, `fd00::/8` or one address. Space around it is ignored. */
bool address_range_parse(struct address_range *range, const char *text, struct error *error)
    MUST_USE;
bool address_range_has(const struct address_range *range, const struct address *address);

/* Extracts the IPv4 address from a NAT64, 6to4, Teredo or IPv4-compatible address. Returns false
 * for any other. */
bool address_embedded(const struct address *address, struct address *inner);

enum address_class {
    CLASS_PUBLIC,
    CLASS_PRIVATE,
    CLASS_LOOPBACK,
    CLASS_UNSPECIFIED,
    CLASS_LINK_LOCAL,
    CLASS_MULTICAST,
    CLASS_METADATA,
};

/* Classifies the address itself, and not an IPv4 address that is embedded in it. */
enum address_class address_classify(const struct address *address);

struct address_set {
    struct table table;
    struct arena arena;
    bool prefixes[2][129]; /* the lengths in use, for IPv4 and for IPv6 */
};

struct address_match {
    const struct rule *rule; /* NULL if none matches */
    struct address_range range;
};

void address_set_free(struct address_set *set);
bool address_set_add(struct address_set *set, const struct rule *rule, struct error *error)
    MUST_USE;
/* Returns the longest-prefix match for the address. */
struct address_match address_set_narrowest(const struct address_set *set,
                                           const struct address *address);
/* Returns the managed rule with the longest matching prefix or, if there is none, the longest match
 * of any rule. */
const struct rule *address_set_managed_first(const struct address_set *set,
                                             const struct address *address);
