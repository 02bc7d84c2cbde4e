/* A GET that a filter makes for itself, usually to the host of the exchange that it is judging. It
 * takes the same route under the same address rules, on a connection that is kept for the next one.
 * It meets only the filters to the right of its maker, so a placeholder in its fields is replaced.
 * It makes no record, and follows no redirect. */
#pragma once

#include "proxy/filter/filter.h"

/* How long a side request may go without progress. */
#define SIDE_REQUEST_TIMEOUT_MS 30000
/* How many idle connections a proxy keeps for side requests, until their servers close them. */
#define SIDE_IDLE_LIMIT 16

struct side_result {
    const char *failure; /* why there is no whole response, in which case the rest is NULL */
    const struct http_response *response;
    struct buffer *body; /* the callback may take its contents */
};

typedef void side_done(void *argument, const struct side_result *result);

struct side_query {
    const char *path;                 /* with any query */
    const struct http_fields *fields; /* may be NULL */
    size_t body_limit;                /* a larger body is a failure */
    /* Another server than the exchange's, by the same scheme; or NULL. The request fails unless the
     * rules allow that server without asking. */
    const struct endpoint *target;
};

/* Copies the query. `done` is called once, from the event loop and never before this returns,
 * and the request is then freed. It may outlive the exchange, so
 * several exchanges can wait for one, and proxy_free ends any that are left with a failure. Returns
 * NULL if memory ran out or the path is malformed. */
struct side_request *side_request_start(const struct filter *filter, struct exchange *exchange,
                                        const struct side_query *query, side_done *done,
                                        void *argument);

/* For the proxy, at its end. `pool` may be NULL. */
struct side_pool;
void side_pool_free(struct side_pool *pool);
