/* Private to proxy/: how a carrier, the code that speaks one version of HTTP, takes an exchange
 * through the filters. An exchange knows of no connection, so a carrier may have many at once.
 *
 * The carrier fills in the request and calls exchange_filter_request until that passes. It then
 * sends the request, fills in the response, and does the same with exchange_filter_response. On
 * FILTER_PAUSE it waits to be woken, on FILTER_HOLD it supplies more of the body, and on
 * FILTER_ANSWER it sends `response` and `response_body` and gives the server up. */
#pragma once

#include "proxy/dial/outbound.h"
#include "proxy/filter/filter.h"
#include "proxy/io/stream.h"
#include "proxy/wire/http_body.h"

struct carrier_ops {
    void (*wake)(void *carrier);
    /* Names the program that made the request, or returns NULL. May be NULL. */
    const char *(*program)(void *carrier);
};

/* What the exchanges of one proxy share. */
struct exchange_context {
    struct event_base *base;
    const struct sink *sink;
    bool shared;
    struct filter filters[FILTER_RANKS]; /* by rank; only `ops` and `context` are set */
    struct side_pool *side_pool;         /* made on first use */
    /* These hold nothing between calls: a body without its framing, and filters' output. */
    struct buffer decoded, filtered[2];
};

/* An exchange with the parts that filters don't see. */
struct filter_chain {
    struct exchange exchange;
    struct exchange_context *context;
    const struct carrier_ops *carrier_ops;
    void *carrier;
    struct dial_request dial; /* how the server is reached; the carrier sets it */

    struct filter filters[FILTER_RANKS];
    size_t count;
    size_t
        passed; /* how many filters, from the left, the request has passed and the response not */
    bool responding;
    enum filter_step waiting; /* FILTER_PASS if the next filter may be called */
    size_t hold_limit;
    struct event resume;

    bool asking;                             /* a question to the user is open */
    bool verdict_changed;                    /* by a filter, and the carrier has yet to record it */
    char *grant_value;                       /* for the record; or NULL */
    bool body_held, body_used, body_resized; /* what filters do with the response's body */
};

static inline struct filter_chain *chain_of(struct exchange *exchange)
{
    return (struct filter_chain *)exchange;
}

/* Makes an exchange with the filters of rank `first` and above. Returns NULL if memory ran out. */
struct filter_chain *exchange_new(struct exchange_context *context, unsigned first,
                                  const struct carrier_ops *ops, void *carrier);
/* `chain` may be NULL. */
void exchange_free(struct filter_chain *chain);
void exchange_context_close(struct exchange_context *context);

enum filter_step exchange_filter_request(struct filter_chain *chain);
/* Adds to the request's held body. The carrier still forwards those bytes itself. */
void exchange_show_request_body(struct filter_chain *chain, struct cursor piece, bool last);

/* For a response that has no body, set `response_body.complete` first. Once it passes, the carrier
 * sends the head, then the bytes of `response_body`, then the rest. */
enum filter_step exchange_filter_response(struct filter_chain *chain);
/* Takes a piece of the response's body through the filters. While the head is kept back, the result
 * is held and `piece` becomes empty. Afterwards `piece` becomes what to send, which is valid until
 * any exchange is next called. Returns false if the transfer must be cut off. */
bool exchange_filter_body(struct filter_chain *chain, struct cursor *piece, bool last) MUST_USE;

void exchange_filter_trailers(struct filter_chain *chain, struct http_fields *fields);

enum body_progress {
    BODY_STALLED,
    BODY_MOVED,
    BODY_BROKEN
};

/* For HTTP/1: takes what has arrived on `server` through exchange_filter_body, and gives the result
 * to `use` unless it is held. The body's state becomes BODY_DONE at its end, however it is framed.
 */
enum body_progress exchange_read_body(struct filter_chain *chain, struct http_body *body,
                                      struct stream *server,
                                      void (*use)(void *argument, struct cursor piece),
                                      void *argument);

/* Fills in the record of the request. Its strings point into the exchange and `url`. */
void exchange_draft_record(const struct filter_chain *chain, const struct verdict *verdict,
                           struct buffer *url, struct record *record);
/* Wakes the carrier at the next turn of the loop. Only for a response that has passed the filters.
 */
void exchange_yield(struct filter_chain *chain);
