/* Formats the stats in Prometheus's text format. A label's value is either a constant or a client's
 * name, so the number of series is bounded. */
#pragma once

#include "proxy/service/stats.h"

void metrics_write(struct buffer *out, const struct stats *stats,
                   const struct service_config *config);
