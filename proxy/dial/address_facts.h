/* Gathers what the address rules need to know: whether an address is this host's, and where it
 * lies. `{0}` has no GeoIP databases and has not yet listed the interfaces. */
#pragma once

#include "policy/net/net_rules.h"

struct fact_sources {
    struct geoip *geoip; /* owned; may be NULL */
    struct address *own;
    size_t own_count;
    uint64_t listed_ms;
};

void fact_sources_free(struct fact_sources *sources);
/* Completes `facts` from its address and source. False, with errno, if the interfaces can't be
 * listed. */
bool facts_gather(struct fact_sources *sources, struct address_facts *facts) MUST_USE;
