/* Suppresses duplicate reports: one look-up makes two or three queries, and a datagram is often
 * resent. `{0}` is the initial state. */
#pragma once

#include "policy/net/host.h"

struct dedup {
    char subject[ENDPOINT_TEXT_SIZE];
    uint64_t since_ms;
};

/* Returns true if this subject was the last one reported, less than a second ago. Otherwise it
 * remembers the subject. */
bool dedup_seen(struct dedup *dedup, const char *subject);
