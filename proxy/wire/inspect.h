/* Inspects the first bytes of a tunnel. It says which bytes may be relayed, and reports what must
 * be checked against the rules first: a ClientHello, a second one after a HelloRetryRequest, or an
 * SSH banner. It never holds back the server's bytes. It does no I/O and allocates nothing that
 * outlives a call. */
#pragma once

#include "proxy/wire/client_hello.h"
#include <stdbool.h>

enum inspect_phase {
    INSPECT_OPENING,
    INSPECT_HELLO,
    INSPECT_RECORDS, /* a hello has passed, and the server may ask for another */
    INSPECT_SECOND_HELLO,
    INSPECT_OVER,
};

enum matcher_result {
    MATCH_OPEN,
    MATCH_YES,
    MATCH_NO,
};

/* Compares the start of a stream with a pattern, as the bytes come. */
struct matcher {
    enum matcher_result result;
    unsigned at;
};

struct inspector {
    bool tls;
    enum inspect_phase phase;
    size_t needed; /* don't parse the hello again until this many bytes have arrived */
    size_t record_left;
    struct matcher client_banner, server_banner, retry;
};

enum finding_kind {
    FOUND_NOTHING,
    FOUND_HELLO,
    FOUND_BAD_HELLO,
    FOUND_SSH,
};

struct finding {
    enum finding_kind kind;
    size_t cleared; /* how many bytes may pass if what was found is allowed */
    struct client_hello hello;
};

struct inspector inspect_start(bool tls, bool ssh);
/* `bytes` is the input that has not been cleared yet. `ended` says that no more will come. */
void inspect_client(struct inspector *inspector, const void *bytes, size_t size, bool ended,
                    struct finding *finding);
void inspect_server(struct inspector *inspector, const void *bytes, size_t size, bool ended,
                    struct finding *finding);
/* When these return false, that direction's bytes can be relayed without inspection. */
bool inspect_wants_client(const struct inspector *inspector);
bool inspect_wants_server(const struct inspector *inspector);
