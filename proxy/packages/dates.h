/* Finds out when a version was published. It looks in the documents that have passed through this
 * proxy, then in what earlier runs have noted, and only then asks the registry. Downloads that need
 * one document, with the same credentials, wait for one request. */
#pragma once

#include "policy/packages/known_dates.h"
#include "policy/packages/package_rules.h"
#include "proxy/filter/filter.h"
#include "proxy/packages/metadata.h"

/* When the documents in memory reach this size, or this age, they are all dropped. */
#define DATES_MAX_RELEASES 500000
#define DATES_MAX_AGE_MS 3600000

struct dates {
    struct metadata_thread *thread;
    struct known_dates known;
    struct table documents, lookups;
    size_t release_count;
    uint64_t since_ms;
};

/* One exchange's question. The caller sets the first three members, and zeroes the rest. */
struct date_query {
    struct exchange *exchange;
    const struct registry *registry;
    struct package_request request;

    int64_t published; /* 0 if the registry gives no date */
    /* If the document can't be had: why, with the registry's status and challenge if it gave any.
     */
    char problem[200];
    unsigned status;
    char *challenge;

    struct date_lookup *lookup; /* while it waits */
    struct date_query *next;
};

/* Side requests must have ended. */
void dates_close(struct dates *dates);
/* Returns PACKAGE_DATE_PENDING if only the registry can tell. */
int64_t dates_recall(struct dates *dates, const struct date_query *query);
/* Asks the registry, and resumes the exchange when the query has its answer. */
void dates_fetch(struct dates *dates, const struct filter *filter, struct date_query *query);
/* Notes a date for later runs. */
void dates_note(struct dates *dates, const struct date_query *query, int64_t published);
/* Takes over the releases of a package's metadata, which the client had asked for. */
void dates_keep(struct dates *dates, const struct date_query *query, struct releases *releases);
/* Stops waiting, and frees what the query holds. */
void date_query_end(struct date_query *query);
