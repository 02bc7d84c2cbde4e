/* The ledger in Prometheus's text format. Every label's values are fixed, or are clients' names. */
#pragma once

#include "proxy/service/ledger.h"

void metrics_write(struct buffer *out, const struct ledger *ledger,
                   const struct settings *settings);
