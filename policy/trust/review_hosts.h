/* The trust review of the hosts that a project allows. Ordinary public names need no trust. */
#pragma once

#include "policy/net/domain_set.h"
#include "policy/trust/findings.h"

void review_hosts(const struct review *review, const struct field *field);
/* Whether one entry of a list of hosts matches all that another does. */
bool host_rule_contains(const char *outer, const char *inner);
/* Parses the host of an entry of allowedDomains or allowedRequests. */
bool host_of_entry(struct domain_pattern *pattern, const char *text) MUST_USE;
