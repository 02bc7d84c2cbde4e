/* Countries and AS numbers of addresses, from MaxMind-format files, through libmaxminddb. */
#pragma once

#include "policy/core/policy.h"
#include "policy/net/host.h"

/* Opens network.geoipDatabases. Fails if the policy has country or ASN rules and no database has
 * that kind of data. */
struct geoip *geoip_open(const struct policy_network *network, const struct context *context,
                         struct error *error);
void geoip_free(struct geoip *geoip);
/* Takes the country and the ASN each from the first database that has it, trying those of the
 * managed policy first. An unknown country is "", and an unknown ASN is 0. */
void geoip_locate(const struct geoip *geoip, const struct address *address, char country[3],
                  uint32_t *asn);
