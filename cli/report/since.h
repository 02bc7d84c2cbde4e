/* The value of `picket log --since`. */
#pragma once

#include "base/error.h"
#include <time.h>

#define SINCE_SIZE sizeof "2026-03-02T08:56:03.120"

/* Takes an age (30s, 10m, 2h, 3d, 1w), or a date in UTC with an optional time. Gives a prefix of
 * the audit log's `ts`, so a record is that recent if its `ts` doesn't sort before `out`. */
bool since_parse(const char *text, time_t now, char out[SINCE_SIZE], struct error *error) MUST_USE;
