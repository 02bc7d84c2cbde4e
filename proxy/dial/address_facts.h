/* Gathers what the address rules need to know about an address: whether it belongs to this host,
 * and its country and ASN. `{0}` has no GeoIP databases and has not yet listed the interfaces. */
#pragma once

#include "policy/net/net_rules.h"

struct fact_sources {
    struct geoip *geoip; /* owned; may be NULL */
    struct address *own;
    size_t own_count;
    uint64_t listed_ms;
};

void fact_sources_free(struct fact_sources *sources);
/* Fills in the rest of `facts` from its address and source. Returns false, with errno set, if the
 * interfaces can't be listed. */
bool facts_gather(struct fact_sources *sources, struct address_facts *facts) MUST_USE;
