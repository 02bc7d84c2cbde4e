#include "proxy/service/metrics.h"

#include <inttypes.h>

struct metric {
    const char *name, *type, *help;
    size_t offset;             /* of its first counter */
    const char *label;         /* NULL if it has one counter */
    const char *const *values; /* of the label, for each counter in turn; NULL-terminated */
};

static const char *const outcomes[] = {"allowed", "denied", "reported", "failed", NULL};
static const char *const refusals[] = {
    "unknown_client", "connection_limit", "rate_limit", "proxy_header", "tls", NULL};
_Static_assert(COUNT_OF(outcomes) == OUTCOME_COUNT + 1, "a name for each outcome");
_Static_assert(COUNT_OF(refusals) == REFUSAL_COUNT + 1, "a name for each refusal");

#define OVERALL(member) offsetof(struct stats, member)
#define OF_CLIENT(member) offsetof(struct client_stats, member)

static const struct metric overall[] = {
    {"connections_total", "counter", "Connections accepted.", OVERALL(accepted)},
    {"open_connections", "gauge", "Connections open now.", OVERALL(clients[STATS_OVERALL].open)},
    {"refusals_total", "counter", "Connections refused before any rule was asked.",
     OVERALL(refusals), "reason", refusals},
    {"reloads_total", "counter", "Reloads that took effect.", OVERALL(reloads)},
    {"reload_failures_total", "counter", "Reloads that kept the old policy.",
     OVERALL(failed_reloads)},
    {"workers", "gauge", "Workers, with those that are finishing after a reload.",
     OVERALL(workers)},
    {"worker_restarts_total", "counter", "Workers that ended unasked.", OVERALL(restarts)},
    {"audit_records_lost_total", "counter", "Audit records that could not be written.",
     OVERALL(lost_records)},
};

static const struct metric per_client[] = {
    {"client_open_connections", "gauge", "A client's connections open now.", OF_CLIENT(open)},
    {"requests_total", "counter", "Tunnels and plain requests that have ended.",
     OF_CLIENT(outcomes), "outcome", outcomes},
    {"sent_bytes_total", "counter", "Bytes that they sent to origins.", OF_CLIENT(bytes_sent)},
    {"received_bytes_total", "counter", "Bytes that they received from origins.",
     OF_CLIENT(bytes_received)},
};

static void add_heading(struct buffer *out, const struct metric *metric)
{
    buffer_printf(out, "# HELP picket_%s %s\n# TYPE picket_%s %s\n", metric->name, metric->help,
                  metric->name, metric->type);
}

/* A client's name holds nothing that needs an escape. */
static void add_samples(struct buffer *out, const struct metric *metric, const void *base,
                        const char *client)
{
    const counter *counters = (const counter *)((const char *)base + metric->offset);
    for (size_t i = 0; metric->label ? metric->values[i] != NULL : i == 0; i++) {
        buffer_printf(out, "picket_%s", metric->name);
        if (client)
            buffer_printf(out, "{client=\"%s\"", client);
        if (metric->label)
            buffer_printf(out, "%c%s=\"%s\"", client ? ',' : '{', metric->label, metric->values[i]);
        buffer_printf(out, "%s %" PRIu64 "\n", client || metric->label ? "}" : "", counters[i]);
    }
}

static void add_durations(struct buffer *out, const struct stats *stats)
{
    static const struct metric metric = {"request_duration_seconds", "histogram",
                                         "How long tunnels and plain requests lasted."};
    uint64_t count = 0;
    add_heading(out, &metric);
    for (size_t i = 0; i < DURATION_BUCKETS; i++) {
        count += stats->durations[i];
        buffer_printf(out, "picket_%s_bucket{le=\"", metric.name);
        if (i < DURATION_BUCKETS - 1)
            buffer_printf(out, "%g", (double)duration_bounds_ms[i] / 1000);
        else
            buffer_add_text(out, "+Inf");
        buffer_printf(out, "\"} %" PRIu64 "\n", count);
    }
    buffer_printf(out, "picket_%s_sum %.3f\npicket_%s_count %" PRIu64 "\n", metric.name,
                  (double)stats->duration_ms / 1000, metric.name, count);
}

void metrics_write(struct buffer *out, const struct stats *stats,
                   const struct service_config *config)
{
    add_heading(out, &(struct metric){"build_info", "gauge", "The version that is running."});
    buffer_add_text(out, "picket_build_info{version=\"" PICKET_VERSION "\"} 1\n");
    for (size_t i = 0; i < COUNT_OF(overall); i++) {
        add_heading(out, &overall[i]);
        add_samples(out, &overall[i], stats, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(per_client); i++) {
        add_heading(out, &per_client[i]);
        for (size_t j = 0; j < config->client_count; j++) {
            const struct client *client = &config->clients[j];
            add_samples(out, &per_client[i], &stats->clients[client->stats_index], client->name);
        }
    }
    add_durations(out, stats);
}
