/* A filter judges or changes the HTTP exchanges that the proxy can read: every plain request, and
 * every request to a host whose TLS is terminated. It sees one form of message, whatever protocol
 * carried it, and does no I/O on the exchange's connections.
 *
 *     client -> request rules -> packages -> git -> secrets -> server
 *
 * A request's head meets the filters from left to right, before the server is dialled, and the
 * response meets them from right to left. So only the secrets filter ever sees a secret's value.
 *
 * `request` and `response` return a step. After FILTER_PAUSE or FILTER_HOLD the same function is
 * called again, so it must remember in its state how far it got. Everything runs on the proxy's
 * event loop, and nothing may block. The client can leave at any time: `end` is then the next and
 * last call, and must cancel whatever would resume the exchange. */
#pragma once

#include "proxy/auth_ops.h"
#include "proxy/wire/http_message.h"

enum filter_rank {
    FILTER_RANK_REQUEST_RULES,
    FILTER_RANK_PACKAGES,
    FILTER_RANK_GIT,
    FILTER_RANK_SECRETS,
    FILTER_RANKS
};

enum filter_step {
    FILTER_PASS,
    FILTER_PAUSE,  /* until exchange_resume */
    FILTER_HOLD,   /* only from exchange_hold */
    FILTER_ANSWER, /* only from exchange_answer, exchange_refuse or exchange_deny */
};

/* What a filter does with a response's body as it streams past. */
enum filter_body_use {
    FILTER_BODY_IGNORED,
    FILTER_BODY_OBSERVED,    /* `body` sees each piece, and leaves `out` alone */
    FILTER_BODY_OVERWRITTEN, /* it writes to `out`, in all as many bytes as it was given */
    FILTER_BODY_TRANSFORMED, /* it writes any number of bytes */
};

/* One filter's place in one exchange. */
struct filter {
    const struct filter_ops *ops;
    void *context;                 /* as given to proxy_add_filter */
    void *state;                   /* `state_size` zeroed bytes, freed after `end` */
    enum filter_body_use body_use; /* `response` may set it before it passes */
};

/* The start of a body, without framing, that is kept back for a filter. */
struct held_body {
    struct buffer bytes;
    bool complete; /* it is the whole body */
};

struct exchange {
    struct http_request request;
    struct http_response response; /* the final head, or 101; interim ones are not shown */
    /* The request's is for reading. A filter may replace the bytes of a complete response body, and
     * the length is then corrected. Content-Encoding is the filter's business. */
    struct held_body request_body, response_body;

    struct client_rules rules;
    bool terminated; /* rules name this host, so no tunnel to it goes unread */
    bool side;       /* a filter made this request, and the client won't see the response */
    struct event_base *base;
    const struct sink *sink;

    /* For the exchange's one record. It starts as the verdict on the host. */
    struct verdict verdict;
    bool report_only; /* the verdict is a denial that is not enforced */
};

/* Any function may be NULL. */
struct filter_ops {
    enum filter_rank rank;
    size_t state_size;
    /* May edit the request's path and fields, but not its target or framing. */
    enum filter_step (*request)(struct filter *filter, struct exchange *exchange);
    /* May edit the response's phrase and fields, and its status unless that adds or removes the
     * body. */
    enum filter_step (*response)(struct filter *filter, struct exchange *exchange);
    /* Gets each piece of the response's body, without framing, or after a 101 each piece of what
     * the server sends. The call with `last` comes only if the body is whole, and its piece may be
     * empty. Returning false cuts the transfer off, so that the client sees a failure. */
    bool (*body)(struct filter *filter, struct exchange *exchange, struct cursor piece, bool last,
                 struct buffer *out);
    /* Called once, however the exchange ended, even if `request` never was. */
    void (*end)(struct filter *filter, struct exchange *exchange);
    /* May edit the trailers of an HTTP/2 response, after the last call of `body`. If a filter uses
     * the body and has no such function, only gRPC's status code is passed on. HTTP/1 drops the
     * trailers of a body that any filter uses. */
    void (*trailers)(struct filter *filter, struct exchange *exchange, struct http_fields *fields);
};

/* Adds a filter to every later exchange, in place of any of the same rank. It borrows both
 * arguments until proxy_free. */
void proxy_add_filter(struct proxy *proxy, const struct filter_ops *ops, void *context);

/* Keeps the head back, and calls the filter again when the held body has grown or is complete. If
 * it holds `limit` bytes already, the client gets an error that states the limit. */
enum filter_step exchange_hold(struct exchange *exchange, size_t limit) MUST_USE;
/* Has the paused filter called again, from the event loop and never before this returns. */
void exchange_resume(struct exchange *exchange);

/* Answers in the server's place. `phrase` may be NULL for the usual one, and `content_type` for
 * plain text. All is copied. */
enum filter_step exchange_answer(struct exchange *exchange, unsigned status, const char *phrase,
                                 const char *content_type, struct cursor body) MUST_USE;
/* Answers with plain text. */
enum filter_step exchange_refuse(struct exchange *exchange, unsigned status, const char *phrase,
                                 const char *text) MUST_USE;
/* Records a denial, and answers with the usual 403, which gives the rule and the remedy. `value` is
 * what a grant would have to name, or NULL; it is copied. The verdict's strings must last until
 * `end`. To answer a denial in another form, call exchange_answer afterwards. */
enum filter_step exchange_deny(struct exchange *exchange, const struct verdict *verdict,
                               const char *value, const char *phrase);
/* Only sets what is recorded: the rule that allows a request, a denial that is not enforced, or why
 * `body` cuts a transfer off. The arguments are those of exchange_deny. */
void exchange_set_verdict(struct exchange *exchange, const struct verdict *verdict,
                          const char *value);
/* Puts a VERDICT_ASK to the user, as the sink's `ask` does. */
void *exchange_ask(struct exchange *exchange, const struct verdict *verdict, const char *value,
                   sink_answer *answer, void *argument);
