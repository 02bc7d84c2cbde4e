/* The stats in Prometheus's text format. Every label's values are fixed, or are clients' names. */
#pragma once

#include "proxy/service/stats.h"

void metrics_write(struct buffer *out, const struct stats *stats,
                   const struct service_config *config);
