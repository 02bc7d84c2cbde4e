/* The monotonic clock, for deadlines and durations, and units of time. */
#pragma once

#include <stdint.h>

#define NANOSECONDS UINT64_C(1000000000) /* in a second */
#define SECONDS_PER_DAY INT64_C(86400)

uint64_t clock_ms(void);
