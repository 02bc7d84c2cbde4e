/* The filter that applies a policy's package rules to the requests for registries.
 *
 * The download is the boundary: with a lockfile most package managers ask for no metadata. So its
 * URL gives the name and version, picket finds the date itself, and what it can't date is refused.
 * Hiding versions from metadata is a courtesy that lets resolvers choose an older one.
 *
 * Each download, refusal and hidden version also goes to the sink as a NOTICE_PACKAGE. */
#pragma once

#include "policy/packages/malware_list.h"
#include "policy/ruleset.h"
#include "proxy/filter/filter.h"

struct package_firewall;

/* Its context is a firewall. With NULL it refuses whatever package rules would have judged. */
extern const struct filter_ops package_filter;

/* For a run. It opens its files at once, so the process may then be confined. */
struct package_firewall *package_firewall_open(struct event_base *base,
                                               const struct ruleset *ruleset, struct error *error);
/* For a service. It borrows the list, keeps no files and hashes no downloads. */
struct package_firewall *package_firewall_share(struct event_base *base,
                                                const struct malware_list *malware,
                                                struct error *error);
/* Exchanges and side requests must have ended. `firewall` may be NULL. */
void package_firewall_free(struct package_firewall *firewall);
/* Has a proxy use a firewall, and free it at its end. Returns false if `firewall` is NULL. */
bool proxy_take_firewall(struct proxy *proxy, struct package_firewall *firewall) MUST_USE;
