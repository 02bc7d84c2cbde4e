/* Gives each command in a named sandbox the summary that a plain run would have. */
#pragma once

#include "launcher/named/host.h"

extern const struct summary_maker summaries_by_report;
