/* The filter that every proxy has: it judges each request to a terminated host by allowedRequests
 * and deniedRequests, and removes whatever would make the server see another request than the one
 * that was judged. */
#pragma once

#include "proxy/filter/filter.h"

/* It needs no context. */
extern const struct filter_ops request_rules_filter;
