/* What the parts of the package firewall share. */
#pragma once

#include "base/digest.h"
#include "proxy/packages/dates.h"

#define FIREWALL_REDIRECTS 256

struct package_firewall {
    bool shared;
    struct malware_list malware;
    struct dates dates;
    int ledger; /* of the private caches, or -1 */
    /* Where the latest allowed downloads were redirected to, as HOST:PORT/PATH?QUERY. */
    char *redirects[FIREWALL_REDIRECTS];
    size_t next_redirect;
};

/* The state of one exchange with a registry. */
struct package_exchange {
    struct package_firewall *firewall;
    struct exchange *exchange;
    enum request_shape shape; /* SHAPE_READ once nothing more is to be done with the response */
    bool redirected;          /* it follows the redirect of an allowed download */
    struct date_query query;  /* has the registry and the package */
    bool asked;               /* the query has been put to the registry */
    /* The client's rules, and those that are enforced, which differ in report-only mode. */
    struct package_case judged, enforced;
    char reason[256];

    int64_t published;
    struct digest_stream *digest;
    uint64_t size;

    struct metadata_job *job;
    struct release *undated; /* the one that `query` is about, where dates are apart */
    unsigned rounds;
};

/* Refuses the case's package, with the reason in the status phrase too, as some clients show no
 * more. */
enum filter_step package_exchange_deny(struct package_exchange *state, struct verdict verdict,
                                       const struct package *package);
/* The verdict on a package whose metadata can't be used. */
struct verdict package_exchange_unusable(struct package_exchange *state, const char *problem);
void package_exchange_notify(const struct package_exchange *state, const char *result,
                             const struct package *package, struct record details);

/* The steps of a request for metadata, which are in listing.c. */
enum filter_step listing_request(struct package_exchange *state);
enum filter_step listing_response(struct filter *filter, struct package_exchange *state);
