/* The filter that sends secrets' values in place of their placeholders, and keeps the values out of
 * responses. It asks a secret's host for responses that can be searched, which means whole and
 * uncompressed, and refuses any other. */
#pragma once

#include "proxy/filter/filter.h"

/* It needs no context: the secrets are those of the exchange's rules. It copies what it needs of
 * them when the request passes, so they may be refreshed at any time. */
extern const struct filter_ops secrets_filter;
