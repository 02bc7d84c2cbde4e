/* The text with which the proxy tells a client why it was denied. */
#pragma once

#include "policy/core/record.h"

/* `target` names what was asked for. A `shared` proxy keeps its policy's file names to itself. */
void explain_denial(const struct sink *sink, bool shared, const struct record *record,
                    const char *target, struct buffer *out);
