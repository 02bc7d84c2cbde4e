/* The policy's limits, in words for the user. */
#pragma once

#include "launcher/sandbox.h"

/* A sentence on the limit that ended a run, or may have; "" if none did. */
void limits_explain_end(const struct policy_limits *limits, const struct sandbox_end *end,
                        bool timed_out, char *out, size_t size);
/* For `config plan`. The three strings say how the platform enforces those limits. */
void limits_describe(const struct policy_limits *limits, const char *memory_method,
                     const char *processes_method, const char *tmp_method, struct buffer *out);
