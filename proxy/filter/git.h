/* The filter for the git section: on the hosts that it names, only listed repositories are served,
 * and a push is held back until each of its refs has been checked. */
#pragma once

#include "proxy/filter/filter.h"

extern const struct filter_ops git_filter;
