/* Counts in memory that the master and all workers share, so that a limit holds across workers and
 * a metric across reloads and crashes. Only the master opens accounts and clears seats. */
#pragma once

#include "proxy/service/settings.h"
#include <stdatomic.h>

enum {
    LEDGER_SEATS = 1024, /* workers at one time, those that are finishing included */
    LEDGER_ACCOUNTS = 3072,
    ACCOUNT_OVERALL = 0,
    DURATION_BUCKETS = 8,
};

enum outcome {
    OUTCOME_ALLOWED,
    OUTCOME_DENIED,
    OUTCOME_REPORTED,
    OUTCOME_FAILED,
    OUTCOME_COUNT
};

/* Why a connection or request was turned away before any rule was asked. */
enum refusal {
    REFUSED_UNKNOWN_CLIENT,
    REFUSED_CONNECTION_LIMIT,
    REFUSED_RATE_LIMIT,
    REFUSED_PROXY_HEADER,
    REFUSED_TLS,
    REFUSAL_COUNT
};

typedef _Atomic uint64_t counter;

struct account {
    counter open;
    counter due_ns; /* when the requests so far will have been paid for, at the allowed rate */
    counter outcomes[OUTCOME_COUNT];
    counter bytes_sent, bytes_received;
};

struct ledger {
    counter accepted, refusals[REFUSAL_COUNT];
    counter durations[DURATION_BUCKETS], duration_ms;
    counter reloads, failed_reloads, restarts, workers, lost_records;
    struct account accounts[LEDGER_ACCOUNTS];
    /* Each worker's share of `open`, to be taken off if it dies. Pages that are never touched cost
     * nothing. */
    uint32_t seats[LEDGER_SEATS][LEDGER_ACCOUNTS];
};

/* The upper bound of each bucket but the last. */
extern const uint64_t duration_bounds_ms[DURATION_BUCKETS - 1];

struct ledger *ledger_new(struct error *error);
void ledger_free(struct ledger *ledger);

/* Gives each client the account that its name had in `old`, which may be NULL, or a new one. */
bool ledger_open_accounts(struct ledger *ledger, struct settings *settings,
                          const struct settings *old, struct error *error) MUST_USE;
void ledger_clear_seat(struct ledger *ledger, unsigned seat);

/* Counts a connection, unless the account has `limit` already. */
bool ledger_enter(struct ledger *ledger, unsigned seat, unsigned account, uint64_t limit) MUST_USE;
void ledger_leave(struct ledger *ledger, unsigned seat, unsigned account);
/* Counts a request, unless that would exceed the rate. A second's worth may come at once. */
bool ledger_spend(struct ledger *ledger, unsigned account, uint64_t per_second, uint64_t now_ms)
    MUST_USE;
void ledger_count(struct ledger *ledger, unsigned account, const struct record *record);
