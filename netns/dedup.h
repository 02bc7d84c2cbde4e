/* Keeps one act of the command's from being reported several times: a look-up is two or three
 * queries, and a datagram is often sent again. `{0}` has seen nothing. */
#pragma once

#include "policy/net/host.h"

struct dedup {
    char subject[ENDPOINT_TEXT_SIZE];
    uint64_t since_ms;
};

/* True if the last new subject was this one, a moment ago. */
bool dedup_seen(struct dedup *dedup, const char *subject);
