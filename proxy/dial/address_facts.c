#include "proxy/dial/address_facts.h"

#include "base/clock.h"
#include "policy/net/address_range.h"
#include "proxy/dial/geoip.h"
#include <ifaddrs.h>

#define LIST_EVERY_MS 1000

void fact_sources_free(struct fact_sources *sources)
{
    geoip_free(sources->geoip);
    free(sources->own);
}

static bool list_interfaces(struct fact_sources *sources)
{
    struct ifaddrs *list;
    if (getifaddrs(&list) != 0)
        return false;
    size_t count = 0;
    for (const struct ifaddrs *item = list; item; item = item->ifa_next)
        count++;
    struct address *own = calloc(count + 1, sizeof *own);
    if (own) {
        free(sources->own);
        sources->own = own;
        sources->own_count = 0;
        sources->listed_ms = clock_ms();
        for (const struct ifaddrs *item = list; item; item = item->ifa_next)
            if (item->ifa_addr &&
                address_from_socket(&own[sources->own_count], NULL, item->ifa_addr))
                sources->own_count++;
    }
    freeifaddrs(list);
    return own != NULL;
}

bool facts_gather(struct fact_sources *sources, struct address_facts *facts)
{
    struct address inner;
    if (!address_embedded(&facts->address, &inner))
        inner = facts->address;
    if (sources->geoip)
        geoip_locate(sources->geoip, &inner, facts->country, &facts->asn);
    if (facts->source == ADDRESS_FROM_HOSTS)
        return true; /* a name in the hosts file is allowed to lead to this host */
    bool fresh = sources->own && clock_ms() - sources->listed_ms < LIST_EVERY_MS;
    if (!fresh && !list_interfaces(sources))
        return false;
    for (size_t i = 0; i < sources->own_count && !facts->own; i++)
        facts->own = address_equal(&sources->own[i], &facts->address) ||
                     address_equal(&sources->own[i], &inner);
    return true;
}
