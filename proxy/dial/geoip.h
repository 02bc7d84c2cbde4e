/* Countries and AS numbers of addresses, from MaxMind-format files, through libmaxminddb. */
#pragma once

#include "policy/core/policy.h"
#include "policy/net/host.h"

/* Opens network.geoipDatabases, and refuses country or ASN rules that none of them can answer. */
struct geoip *geoip_open(const struct policy_network *network, const struct context *context,
                         struct error *error);
void geoip_free(struct geoip *geoip);
/* For each fact the first database that has it counts, managed ones first. "" and 0 if none does.
 */
void geoip_locate(const struct geoip *geoip, const struct address *address, char country[3],
                  uint32_t *asn);
