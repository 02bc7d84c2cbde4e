#include "proxy/service/stats.h"

#include "base/text.h"
#include "proxy/wire/socks.h"
#include <string.h>
#include <sys/mman.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

const uint64_t duration_bounds_ms[] = {10, 100, 1000, 10000, 60000, 600000, 3600000};

struct stats *stats_new(struct error *error)
{
    void *memory =
        mmap(NULL, sizeof(struct stats), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (memory != MAP_FAILED)
        return memory;
    error_set_errno(error, "can't make memory to share with the workers");
    return NULL;
}

void stats_free(struct stats *stats)
{
    if (stats)
        munmap(stats, sizeof *stats);
}

bool stats_assign_clients(struct stats *stats, struct service_config *config,
                          const struct service_config *old, struct error *error)
{
    bool taken[STATS_CLIENTS] = {[STATS_OVERALL] = true, [STATS_ADMITTED] = true};
    for (size_t i = 0; old && i < old->client_count; i++)
        taken[old->clients[i].stats_index] = true;
    unsigned next = 0;
    for (size_t i = 0; i < config->client_count; i++) {
        struct client *client = &config->clients[i];
        const struct client *before = old ? config_client(old, client->name) : NULL;
        if (before) {
            client->stats_index = before->stats_index;
            continue;
        }
        while (next < STATS_CLIENTS && (taken[next] || stats->clients[next].open))
            next++;
        if (next == STATS_CLIENTS)
            return fail(error, "too many former clients still have connections; restart instead");
        memset(&stats->clients[next], 0, sizeof(struct client_stats));
        client->stats_index = next++;
    }
    return true;
}

void stats_set_pipes(struct stats *stats, unsigned slot, uint64_t count)
{
    counter *share = &stats->by_slot[slot].pipes;
    if (*share != count)
        stats->pipes += count - atomic_exchange(share, count);
}

void stats_clear_slot(struct stats *stats, unsigned slot)
{
    stats_set_pipes(stats, slot, 0);
    stats->by_slot[slot].heartbeats = 0;
    stats->by_slot[slot].records = 0;
    for (unsigned stats_index = 0; stats_index < STATS_CLIENTS; stats_index++) {
        uint32_t *share = &stats->slots[slot][stats_index];
        if (*share) {
            stats->clients[stats_index].open -= *share;
            *share = 0;
        }
    }
}

/* The worker's share is incremented after `open` and decremented before it, so that a crash in
 * between can't make `open` negative. */
bool stats_add_connection(struct stats *stats, unsigned slot, unsigned stats_index, uint64_t limit)
{
    counter *open = &stats->clients[stats_index].open;
    uint64_t seen = *open;
    do {
        if (limit && seen >= limit)
            return false;
    } while (!atomic_compare_exchange_weak(open, &seen, seen + 1));
    stats->slots[slot][stats_index]++;
    return true;
}

void stats_remove_connection(struct stats *stats, unsigned slot, unsigned stats_index)
{
    stats->slots[slot][stats_index]--;
    stats->clients[stats_index].open--;
}

bool stats_admit_request(struct stats *stats, unsigned stats_index, uint64_t per_second,
                         uint64_t now_ms)
{
    if (!per_second)
        return true;
    counter *due = &stats->clients[stats_index].due_ns;
    uint64_t now = now_ms * NS_PER_MS, seen = *due, next;
    do {
        next = (seen > now ? seen : now) + NS_PER_SECOND / per_second;
        if (next > now + NS_PER_SECOND)
            return false;
    } while (!atomic_compare_exchange_weak(due, &seen, next));
    return true;
}

static enum stats_outcome outcome_of(const struct record *record)
{
    if (record->verdict.outcome == VERDICT_DENY)
        return record->report_only ? OUTCOME_REPORTED : OUTCOME_DENIED;
    if (record->layer == LAYER_SOCKS)
        return record->status == SOCKS_SUCCEEDED ? OUTCOME_ALLOWED : OUTCOME_FAILED;
    bool unreached = !record->status || (record->status >= 500 && !record->bytes_received);
    return unreached ? OUTCOME_FAILED : OUTCOME_ALLOWED;
}

void stats_count(struct stats *stats, unsigned stats_index, const struct record *record)
{
    struct client_stats *counts = &stats->clients[stats_index];
    size_t bucket = 0;
    while (bucket < DURATION_BUCKETS - 1 && record->duration_ms > duration_bounds_ms[bucket])
        bucket++;
    counts->outcomes[outcome_of(record)]++;
    counts->bytes_sent += record->bytes_sent;
    counts->bytes_received += record->bytes_received;
    stats->durations[bucket]++;
    stats->duration_ms += record->duration_ms;
}

const char *const package_results[] = {PACKAGE_FETCHED, PACKAGE_REFUSED, PACKAGE_HELD, NULL};

void stats_count_package(struct stats *stats, unsigned stats_index, const struct record *notice)
{
    for (size_t i = 0; i < PACKAGE_COUNTERS; i++)
        if (text_equal(notice->action, package_results[i]))
            stats->clients[stats_index].packages[i]++;
}
